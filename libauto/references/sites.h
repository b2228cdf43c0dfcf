// Allocation sites: the call stacks that blocks come from, each with a number.
#pragma once

#include "libauto/format/tables.h"
#include "libauto/heap/word_map.h"
#include "libauto/os/frame_rule.h"
#include "libauto/threads/monitor.h"

namespace libauto {

extern Monitor sites_monitor;

// These are declared here only so that number_site() can be inline.
extern WordMap<std::uint32_t> numbers_of_single_frames;
std::uint32_t unwind_and_number_site(Address return_address, unsigned depth);

// The number of the caller's stack, from the frame that `return_address` leads into, and `depth`
// frames deep. A stack that was seen before takes no lock. Not in a Busy section: a new one may
// need libgcc's unwinder, which can wait for a parked thread.
inline std::uint32_t number_site(Address return_address, unsigned depth) {
  const std::uint32_t* known = depth == 1 ? numbers_of_single_frames.find(return_address) : nullptr;
  return known != nullptr ? *known : unwind_and_number_site(return_address, depth);
}

// A stack that was seen before is a chain of these, one for each frame.
struct SiteStep {
  FrameRule rule;
  std::uint32_t next = 0;  // Goes into the key of the step for the caller's frame.
  std::uint32_t site = 0;  // Set in the last step.

  // The key of a first step has the stack's depth for its `earlier`.
  static Address key(Address earlier, Address return_address) {
    return earlier * kAddressSpaceBytes | return_address;
  }
};
extern WordMap<SiteStep> site_steps;
std::uint32_t number_site_and_its_steps(Address return_address, unsigned depth);

// The same as the other number_site(), and several times as quick, for a caller that has the
// program's frame at hand.
inline std::uint32_t number_site(const Frame& innermost, unsigned depth) {
  Frame frame = innermost;
  for (Address earlier = depth;;) {
    const SiteStep* step = site_steps.find(SiteStep::key(earlier, frame.return_address));
    if (step == nullptr) return number_site_and_its_steps(innermost.return_address, depth);
    if (step->site != 0) return step->site;
    earlier = step->next;
    frame = step->rule.caller_of(frame);
  }
}

const format::SiteEntry& site_numbered(std::uint32_t number);

}  // namespace libauto
