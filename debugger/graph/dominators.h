// What each block keeps alive. A block dominates another if every path from a root to the other
// passes through it; its retained size is its own and that of all it dominates.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "debugger/graph/amounts.h"
#include "debugger/graph/graph.h"
#include "debugger/graph/root_rank.h"

namespace inspector {

class Dominators {
 public:
  // The search keeps one processor waiting on memory for seconds. If there is a `meanwhile`, the
  // search runs on another thread while the caller runs that. It may read the graph too, since the
  // reverse edges are built first.
  //
  // With `ranks`, one for each of graph.roots(), a block is judged by the paths from the roots of
  // its own rank alone. A stale word that points into the middle of a structure then no longer
  // cuts that structure in two, but a retained size may include what such a word also holds.
  Dominators(const Graph& graph, Progress& progress, const std::function<void()>& meanwhile = {},
             std::vector<RootRank> ranks = {});

  // The ranks that were given, or else kLasting for all, but with the redundant roots marked.
  std::span<const RootRank> ranks() const { return ranks_; }

  bool reachable(BlockId block) const { return place_[block] != 0; }
  // The reachable blocks. Each comes after its dominator.
  std::span<const BlockId> order() const { return {block_at_.data() + 1, block_at_.size() - 1}; }
  // The nearest one; kNoBlock if no block dominates it, or if it is unreachable.
  BlockId dominator(BlockId block) const { return block_at_[dominator_[place_[block]]]; }

  // It counts the block itself, and is nothing for an unreachable one.
  Retained retained(BlockId block) const {
    return reachable(block) ? retained_at(position(block)) : Retained{};
  }

  // The same facts by position in order(), for a pass over all of them that stays in cache.
  std::uint32_t position(BlockId block) const { return place_[block] - 1; }
  std::uint32_t dominator_position(std::uint32_t position) const {
    return dominator_[position + 1] - 1;
  }
  Retained retained_at(std::uint32_t position) const {
    return {bytes_[position + 1], blocks_[position + 1],
            malloc_bytes_.empty() ? 0 : malloc_bytes_[position + 1]};
  }

 private:
  void find(const Graph& graph, Progress& progress);
  // Gives each place the size of its own block.
  void read_sizes(const Heap& heap, std::span<const BlockId> block_at, Progress& progress);

  std::vector<RootRank> ranks_;
  // A block's place is its number in a depth-first walk. Place 0 stands for all the roots.
  FlatArray<std::uint32_t> place_;  // By block; the rest are by place.
  FlatArray<BlockId> block_at_;
  FlatArray<std::uint32_t> dominator_;
  FlatArray<std::uint64_t> bytes_;
  FlatArray<std::uint32_t> blocks_;
  FlatArray<std::uint64_t> malloc_bytes_;  // Empty if the graph has no chunks.
};

}  // namespace inspector
