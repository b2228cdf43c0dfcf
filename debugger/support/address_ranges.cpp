#include "debugger/support/address_ranges.h"

#include <algorithm>

namespace inspector {

bool any_contains(const std::vector<AddressRange>& ranges, Address address) {
  return std::ranges::any_of(ranges, [&](AddressRange range) { return range.contains(address); });
}

std::vector<AddressRange> merge_ranges(std::vector<AddressRange> ranges) {
  std::ranges::sort(ranges, {}, &AddressRange::begin);
  std::vector<AddressRange> result;
  for (const AddressRange range : ranges) {
    if (range.empty()) continue;
    if (!result.empty() && range.begin <= result.back().end) {
      result.back().end = std::max(result.back().end, range.end);
    } else {
      result.push_back(range);
    }
  }
  return result;
}

std::vector<AddressRange> subtract_ranges(std::vector<AddressRange> ranges,
                                          std::vector<AddressRange> holes) {
  holes = merge_ranges(std::move(holes));
  std::vector<AddressRange> result;
  for (AddressRange rest : merge_ranges(std::move(ranges))) {
    auto hole = std::ranges::partition_point(
        holes, [&](AddressRange one) { return one.end <= rest.begin; });
    for (; hole != holes.end() && hole->begin < rest.end; ++hole) {
      if (hole->begin > rest.begin) result.push_back({rest.begin, hole->begin});
      rest.begin = hole->end;
    }
    if (!rest.empty()) result.push_back(rest);
  }
  return result;
}

}  // namespace inspector
