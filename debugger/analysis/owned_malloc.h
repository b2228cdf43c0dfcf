// The malloc memory that only reachable blocks own, put down to those blocks.
#pragma once

#include <cstdint>
#include <optional>

#include "debugger/analysis/view.h"

namespace inspector {

struct OwnedMalloc {
  std::uint64_t bytes = 0;
  // A chunk counts once, for the nearest block on its shortest path from a root.
  FlatArray<std::uint64_t> by_block;
};

// Nothing for a snapshot that has no malloc memory.
std::optional<OwnedMalloc> find_owned_malloc(View& view);

}  // namespace inspector
