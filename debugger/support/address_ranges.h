// Lists of address ranges, taken as sets of addresses.
#pragma once

#include <vector>

#include "debugger/support/address.h"

namespace inspector {

bool any_contains(const std::vector<AddressRange>& ranges, Address address);

// Covers the same addresses with sorted ranges that do not overlap.
std::vector<AddressRange> merge_ranges(std::vector<AddressRange> ranges);

// The parts of `ranges` outside every hole, merged.
std::vector<AddressRange> subtract_ranges(std::vector<AddressRange> ranges,
                                          std::vector<AddressRange> holes);

}  // namespace inspector
