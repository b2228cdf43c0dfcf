// What changed between two censuses, or over a series of them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "debugger/analysis/census.h"

namespace inspector {

// One row's size at one point of a series.
struct Reading {
  Amount amount;
  std::uint64_t malloc_bytes = 0;

  std::uint64_t all_bytes() const { return amount.bytes + malloc_bytes; }
};

struct Change {
  std::string label;
  Amount before;
  Amount after;
  BlockId example = kNoBlock;    // In the later heap.
  std::vector<Reading> history;  // One for each census.

  std::int64_t count() const { return static_cast<std::int64_t>(after.count - before.count); }
  std::int64_t bytes() const { return static_cast<std::int64_t>(after.bytes - before.bytes); }
  std::int64_t malloc_bytes() const;
  // The growth of blocks and malloc memory together, less its largest step if it has several. A
  // leak keeps nearly all of it, and a cache that filled once keeps none.
  std::int64_t steady_bytes() const;
  std::size_t rises() const;  // In how many steps it grew.
};

// A heap at one point of a series.
struct SeriesPoint {
  std::string name;
  std::optional<std::uint64_t> resident_bytes;
  bool knows_malloc_bytes = false;
};

// Each list has the most steady growth first, and leaves out what did not change.
struct Growth {
  Change total;
  std::vector<Change> types;
  std::vector<Change> sites;  // Empty unless both sides recorded sites.
  std::vector<Change> paths;
  std::vector<SeriesPoint> points;  // Empty unless it is of a series.

  bool counts_malloc_bytes() const;
  void keep_at_most(std::size_t rows);
};

Growth compare(const Census& before, const Census& after);
// There must be two or more of each.
Growth compare_series(std::vector<SeriesPoint> points, std::span<const Census> censuses);

}  // namespace inspector
