#include "debugger/analysis/counted_pages.h"

#include <algorithm>

#include "debugger/heap/memory_cache.h"
#include "debugger/support/address_ranges.h"

namespace inspector {

CountedPages::CountedPages(std::vector<AddressRange> pages)
    : pages_(merge_ranges(std::move(pages))) {
  for (const AddressRange run : pages_) bytes_before_.push_back(bytes() + run.size());
}

std::uint64_t CountedPages::bytes_below(Address address) const {
  const auto run = std::ranges::upper_bound(pages_, address, {}, &AddressRange::end);
  const bool is_inside = run != pages_.end() && run->contains(address);
  return bytes_before_[run - pages_.begin()] + (is_inside ? address - run->begin : 0);
}

std::uint64_t CountedPages::bytes_in(const std::vector<AddressRange>& ranges) const {
  std::uint64_t total = 0;
  for (const AddressRange range : ranges) total += bytes_in(range);
  return total;
}

std::vector<AddressRange> find_written_pages(const Target& target,
                                             std::vector<AddressRange> left_out,
                                             Progress& progress) {
  std::vector<AddressRange> writable;
  for (const Region& region : target.regions()) {
    if (region.readable && region.writable) writable.push_back(region.range);
  }
  std::vector<AddressRange> written;
  MemoryCache memory(target);
  std::uint64_t visited = 0;
  for (const AddressRange range : subtract_ranges(std::move(writable), std::move(left_out))) {
    for (Address begin = range.begin, end = 0; begin < range.end; begin = end) {
      if (++visited % 64 == 0) progress.step("finding written pages", 0);
      end = std::min(range.end, (begin / kTargetPageBytes + 1) * kTargetPageBytes);
      const std::span<const std::uint64_t> words = memory.leading_words({begin, end});
      // A core leaves out whole regions, or the end of one.
      if (words.empty()) end = std::max(end, region_containing(target, begin)->range.end);
      if (std::ranges::all_of(words, [](std::uint64_t word) { return word == 0; })) continue;
      if (written.empty() || written.back().end != begin) written.push_back({begin, end});
      written.back().end = end;
    }
  }
  return written;
}

}  // namespace inspector
