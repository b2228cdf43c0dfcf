#include "libauto/references/sites.h"

#include <unwind.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "libauto/heap/table.h"
#include "libauto/heap/word_map.h"
#include "libauto/os/frame_rule.h"
#include "libauto/os/modules.h"
#include "libauto/os/published.h"

namespace libauto {

constinit Monitor sites_monitor("allocation sites");
constinit WordMap<std::uint32_t> numbers_of_single_frames;
constinit WordMap<SiteStep> site_steps;

namespace {

using format::SiteEntry;
using SiteTable = Table<SiteEntry>;

// Between number_site() and the program's frame lie at most this many of our own.
constexpr unsigned kMostOwnFrames = 8;
// A step's number must fit in a key, above the return address.
constexpr std::uint32_t kMostSteps = ~Address{0} / kAddressSpaceBytes;

// All are changed under sites_monitor, and read without it.
SiteTable* sites;
constinit WordMap<std::uint32_t> numbers_by_hash;
// The rule for each return address. It is empty for code that dlopen loaded, since another library
// may later be loaded at the same address.
constinit WordMap<std::optional<FrameRule>> rules;
std::uint32_t last_step = format::kMaxSiteDepth;

[[gnu::noinline]] FrameRule learn_rule(Address return_address, bool is_new) {
  const FrameRule rule = find_frame_rule(return_address);
  if (!is_new) return rule;
  const bool lasts = is_never_unloaded(return_address - 1);
  const DataLock lock(sites_monitor);
  if (rules.find(return_address) == nullptr) {
    rules.add(return_address, lasts ? std::optional(rule) : std::nullopt);
  }
  return rule;
}

FrameRule rule_for(Address return_address) {
  const std::optional<FrameRule>* known = rules.find(return_address);
  if (known != nullptr && known->has_value()) [[likely]]
    return **known;
  return learn_rule(return_address, known == nullptr);
}

// Fills in the callers of site.frames[0], starting from a frame below it. Returns false if it meets
// a frame that it cannot step from.
bool unwind_by_rules(Frame frame, unsigned depth, SiteEntry& site) {
  for (unsigned own = 0; frame.return_address != site.frames[0]; ++own) {
    const FrameRule rule = rule_for(frame.return_address);
    if (rule.kind >= FrameRule::kOutermost || own == kMostOwnFrames) return false;
    frame = rule.caller_of(frame);
  }
  for (unsigned found = 1; found < depth && frame.return_address != 0; ++found) {
    const FrameRule rule = rule_for(frame.return_address);
    if (rule.kind >= FrameRule::kOutermost) return rule.kind == FrameRule::kOutermost;
    frame = rule.caller_of(frame);
    site.frames[found] = frame.return_address;
  }
  return true;
}

[[gnu::noinline]] void unwind_by_libgcc(unsigned depth, SiteEntry& site) {
  struct Walk {
    Address* frames;
    unsigned depth;
    unsigned found = 0;
  } walk{site.frames, depth};
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* erased) {
        Walk& state = *static_cast<Walk*>(erased);
        const Address address = _Unwind_GetIP(context);
        if (state.found > 0 || address == state.frames[0]) state.frames[state.found++] = address;
        return state.found < state.depth ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &walk);
}

Address hash_of(const SiteEntry& site) {
  Address hash = 0;
  for (const Address frame : site.frames) hash = std::rotl(hash, 23) + frame * 0x2545f4914f6cdd1d;
  return hash | 1;
}

// Returns the site's number, given its hash in `key`. For a new site it returns 0, and sets `key`
// to the unused key at which to add it. Sites whose hashes collide take the following odd keys.
std::uint32_t find_number(const SiteEntry& site, Address& key) {
  for (; const std::uint32_t* number = numbers_by_hash.find(key); key += 2) {
    Address difference = 0;
    for (std::size_t index = 0; index < format::kMaxSiteDepth; ++index) {
      difference |= site_numbered(*number).frames[index] ^ site.frames[index];
    }
    if (difference == 0) return *number;
  }
  return 0;
}

[[gnu::noinline]] std::uint32_t add_site(const SiteEntry& site) {
  const DataLock lock(sites_monitor);
  Address key = hash_of(site);
  if (const std::uint32_t number = find_number(site, key)) return number;
  if (sites == nullptr) sites = make_metadata<SiteTable>(published.sites, SiteTable::kKeepOld);
  const std::uint32_t number = 1 + sites->add(site);
  numbers_by_hash.add(key, number);
  if (site.frames[1] == 0) numbers_of_single_frames.add(site.frames[0], number);
  return number;
}

}  // namespace

[[gnu::noinline]] std::uint32_t unwind_and_number_site(Address return_address, unsigned depth) {
  depth = std::min(depth, format::kMaxSiteDepth);
  const Frame caller = frame_above(address_of(__builtin_frame_address(0)));
  SiteEntry site{{return_address}};
  if (depth > 1 && !unwind_by_rules(caller, depth, site)) unwind_by_libgcc(depth, site);
  Address key = hash_of(site);
  const std::uint32_t number = find_number(site, key);
  return number != 0 ? number : add_site(site);
}

std::uint32_t number_site_and_its_steps(Address return_address, unsigned depth) {
  const std::uint32_t number = number_site(return_address, depth);
  const SiteEntry site = site_numbered(number);
  SiteStep steps[format::kMaxSiteDepth];
  std::size_t count = 0;
  while (count + 1 < std::min(depth, format::kMaxSiteDepth)) {
    const std::optional<FrameRule>* rule = rules.find(site.frames[count]);
    if (rule == nullptr || !rule->has_value() || (*rule)->kind == FrameRule::kUnusual)
      return number;
    if ((*rule)->kind == FrameRule::kOutermost) break;
    steps[count++].rule = **rule;
    if (site.frames[count] == 0) return number;
  }
  steps[count++].site = number;
  if (peek(last_step) >= kMostSteps) return number;

  const DataLock lock(sites_monitor);
  Address earlier = depth;
  for (std::size_t index = 0; index < count; ++index) {
    const Address key = SiteStep::key(earlier, site.frames[index]);
    if (site_steps.find(key) == nullptr) {
      if (last_step == kMostSteps) break;
      steps[index].next = add(last_step, 1);
      site_steps.add(key, steps[index]);
    }
    earlier = site_steps.find(key)->next;
  }
  return number;
}

const SiteEntry& site_numbered(std::uint32_t number) { return (*sites)[number - 1]; }

}  // namespace libauto
