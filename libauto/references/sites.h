// Allocation sites: the call stacks that blocks come from, each with a number.
#pragma once

#include "libauto/format/tables.h"
#include "libauto/heap/word_map.h"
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

const format::SiteEntry& site_numbered(std::uint32_t number);

}  // namespace libauto
