// Lists of address ranges: taking them as sets of addresses, and finding an address in them.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "debugger/support/address.h"

namespace inspector {

bool any_contains(const std::vector<AddressRange>& ranges, Address address);
// The same, quickly, for ranges that are sorted and do not overlap.
inline bool covers(std::span<const AddressRange> sorted, Address address) {
  const auto found = std::ranges::upper_bound(sorted, address, {}, &AddressRange::end);
  return found != sorted.end() && found->contains(address);
}

// Covers the same addresses with sorted ranges that do not overlap.
std::vector<AddressRange> merge_ranges(std::vector<AddressRange> ranges);

// The parts of `ranges` outside every hole, merged.
std::vector<AddressRange> subtract_ranges(std::vector<AddressRange> ranges,
                                          std::vector<AddressRange> holes);

// The rest is for lists whose entries each have a `range` of addresses, and do not overlap.

template <typename List>
void sort_by_address(List& list) {
  std::sort(list.begin(), list.end(),
            [](const auto& a, const auto& b) { return a.range.begin < b.range.begin; });
}

template <typename List>
auto first_ending_after(const List& sorted, Address address) {
  return std::partition_point(sorted.begin(), sorted.end(),
                              [&](const auto& entry) { return entry.range.end <= address; });
}

// The entry that covers an address, or null.
template <typename List>
const typename List::value_type* covering(const List& sorted, Address address) {
  const auto found = first_ending_after(sorted, address);
  return found != sorted.end() && found->range.contains(address) ? &*found : nullptr;
}

}  // namespace inspector
