// The pages that an account of memory counts: those that are resident, or the best guess at them.
#pragma once

#include <cstdint>
#include <vector>

#include "debugger/support/progress.h"
#include "debugger/target/target.h"

namespace inspector {

class CountedPages {
 public:
  explicit CountedPages(std::vector<AddressRange> pages);

  std::uint64_t bytes() const { return bytes_before_.back(); }
  std::uint64_t bytes_in(AddressRange range) const {
    return bytes_below(range.end) - bytes_below(range.begin);
  }
  // The ranges must not overlap.
  std::uint64_t bytes_in(const std::vector<AddressRange>& ranges) const;

 private:
  std::uint64_t bytes_below(Address address) const;

  std::vector<AddressRange> pages_;
  std::vector<std::uint64_t> bytes_before_{0};  // For each of pages_, and for the end.
};

// The writable pages outside `left_out` that are not all zeros. The program has written to each, so
// it was resident or in swap.
std::vector<AddressRange> find_written_pages(const Target& target,
                                             std::vector<AddressRange> left_out,
                                             Progress& progress);

}  // namespace inspector
