// The sizes of small cells: every 16 bytes up to 256, then four for each doubling.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "libauto/format/published_heap.h"
#include "libauto/heap/cell.h"

namespace libauto {

inline constexpr unsigned kSizeClassCount = 44;

constexpr unsigned size_class_of(std::size_t bytes) {
  if (bytes <= format::kFastPathLimit) return bytes == 0 ? 0 : (bytes - 1) / 16;
  const unsigned width = std::bit_width(bytes - 1);
  return 16 + (width - 9) * 4 + ((bytes - 1) >> (width - 3) & 3);
}

static_assert(format::kFastPathLimit == 256);

struct SizeClass {
  std::uint32_t cell_bytes;
  std::uint16_t page_count;
  std::uint16_t cell_count;
};

inline constexpr auto kSizeClasses = [] {
  std::array<SizeClass, kSizeClassCount> classes{};
  for (std::uint32_t bytes = 16; bytes <= format::kLargestCellBytes; bytes += 16) {
    classes[size_class_of(bytes)].cell_bytes = bytes;
  }
  for (SizeClass& entry : classes) {
    // Enough pages to spread the cost of a refill, and to waste at most a sixteenth at the end.
    std::size_t bytes = kSmallestSpanBytes;
    while (bytes % entry.cell_bytes > bytes / 16) bytes += format::kPageBytes;
    entry.page_count = bytes / format::kPageBytes;
    entry.cell_count = bytes / entry.cell_bytes;
    // cell_index() multiplies by a reciprocal, which is exact only while this product fits in 32
    // bits.
    if (bytes * entry.cell_bytes >= std::size_t{1} << 32) __builtin_trap();
  }
  return classes;
}();

// A bin is a set of spans from which a thread allocates. Spans are sorted into bins by size class,
// and by whether their cells may be objects, so that the search for blocks to finalize can skip all
// other spans. The smallest classes have several such pairs of bins, called lanes. Types of one
// size take different lanes, so that a long-lived type does not leave survivors scattered through
// the spans of a short-lived one.
inline constexpr unsigned kLaneCount = 4;
inline constexpr unsigned kLanedClassCount = format::kFastPathLimit / format::kGranuleBytes;
inline constexpr unsigned kBinsPerLane = 2 * kLanedClassCount;
inline constexpr unsigned kBinCount = (kLaneCount - 1) * kBinsPerLane + 2 * kSizeClassCount;
inline constexpr unsigned kLargeBin = kBinCount;
inline constexpr unsigned kLargeObjectBin = kBinCount + 1;

constexpr unsigned bin_of(unsigned size_class, bool objects, unsigned lane = 0) {
  return (size_class < kLanedClassCount ? lane : kLaneCount - 1) * kBinsPerLane + 2 * size_class +
         objects;
}
constexpr bool holds_objects(unsigned bin) { return bin % 2 != 0; }
constexpr const SizeClass& size_class_of_bin(unsigned bin) {
  return kSizeClasses[(bin - std::min(bin / kBinsPerLane, kLaneCount - 1) * kBinsPerLane) / 2];
}

}  // namespace libauto
