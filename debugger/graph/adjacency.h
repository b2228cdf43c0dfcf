// The edges of a graph in compressed rows: for each block, its neighbours side by side.
#pragma once

#include <cstdint>
#include <span>

#include "debugger/heap/heap.h"
#include "debugger/support/flat_array.h"
#include "debugger/support/progress.h"

namespace inspector {

using EdgeIndex = std::uint32_t;
inline constexpr std::uint64_t kMaxEdges = ~EdgeIndex{0};

// A neighbour is listed once for each slot, so it may repeat.
struct Adjacency {
  FlatArray<EdgeIndex> starts;  // One for each block, and one for the end.
  FlatArray<BlockId> neighbours;

  BlockId block_count() const { return static_cast<BlockId>(starts.size() - 1); }
  std::span<const BlockId> of(BlockId block) const {
    return {neighbours.data() + starts[block], neighbours.data() + starts[block + 1]};
  }
};

// For each block, the blocks that it points to. It uses threads only if the heap allows them.
Adjacency scan_references(const Heap& heap, Progress& progress);

// The same edges turned round, each row in ascending order.
Adjacency transpose(const Adjacency& edges, unsigned thread_count, Progress& progress);

}  // namespace inspector
