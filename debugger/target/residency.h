// Which of a process's pages are in memory, as the kernel counts them.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "debugger/support/progress.h"
#include "debugger/target/target.h"

namespace inspector {

struct Residency {
  std::uint64_t resident_bytes = 0;
  std::uint64_t swapped_bytes = 0;
  // In order. They add up to less than `resident_bytes` only if a mapping is too vast to search.
  std::vector<AddressRange> pages;
};

// Both give nothing unless the target is a process on this machine whose files in /proc tell.
std::optional<Residency> read_residency(const Target& target, Progress& progress);
std::optional<std::uint64_t> read_resident_bytes(const Target& target);

// The pages of those sorted ranges that are in memory or swapped out. Nothing if /proc does not
// tell, or if a range is too vast to search.
std::optional<std::vector<AddressRange>> find_touched_pages(int id,
                                                            const std::vector<AddressRange>& ranges,
                                                            Progress& progress);

}  // namespace inspector
