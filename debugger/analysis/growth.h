// What changed between two censuses.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "debugger/analysis/census.h"

namespace inspector {

struct Change {
  std::string label;
  Amount before;
  Amount after;
  BlockId example = kNoBlock;  // In the later heap.

  std::int64_t count() const { return static_cast<std::int64_t>(after.count - before.count); }
  std::int64_t bytes() const { return static_cast<std::int64_t>(after.bytes - before.bytes); }
};

// Each list has the most growth first, and leaves out what did not change.
struct Growth {
  Change total;
  std::vector<Change> types;
  std::vector<Change> sites;  // Empty unless both sides recorded sites.
  std::vector<Change> paths;

  void keep_at_most(std::size_t rows);
};

Growth compare(const Census& before, const Census& after);

}  // namespace inspector
