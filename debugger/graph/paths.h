// Breadth-first searches: back from one block to its roots, and out from all roots to every block.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "debugger/graph/block_set.h"
#include "debugger/graph/graph.h"
#include "debugger/graph/root_rank.h"

namespace inspector {

struct Path {
  std::optional<Root> root;     // Not set for a path between blocks.
  std::vector<BlockId> blocks;  // From the root's block to the target, both included.
  bool is_in_overlay = false;   // Its ids and its root are those of the view's overlay.
};

// Why one block is alive: every root that reaches it, with a shortest path from each.
class RootSearch {
 public:
  RootSearch(const Graph& graph, BlockId target, Progress& progress);

  // Root slots that reach the target. They are numbered from 0, shortest path first.
  std::size_t root_count() const { return found_.size(); }
  const Root& root(std::size_t number) const { return roots_[found_[number].root]; }
  std::uint32_t length(std::size_t number) const { return found_[number].length; }
  Path path(std::size_t number) const;

  // The target and the blocks that lead to it, nearest first. It has all of them if there is no
  // root; otherwise the search may have ended early, with every root found.
  std::span<const BlockId> visited() const { return {order_.data(), order_.size()}; }
  // The way from visited()[place] to the target.
  Path path_from_visited(std::size_t place) const;

 private:
  struct Found {
    std::uint32_t root;
    std::uint32_t place;
    std::uint32_t length;
  };

  void trace(std::size_t place, std::vector<BlockId>& blocks) const;

  std::span<const Root> roots_;
  FlatArray<BlockId> order_;
  FlatArray<std::uint32_t> found_from_;  // For each place in order_, the place one hop nearer.
  FlatArray<Found> found_;
};

// Which blocks are alive, and for each a shortest path from whichever root is nearest. Of roots
// that are equally near, globals are preferred to stacks and registers.
class Reachability {
 public:
  // With `ranks`, one for each of graph.roots(), a block's path starts at the nearest root of the
  // best rank that reaches it, and order() has one rank's blocks after another's.
  Reachability(const Graph& graph, Progress& progress, std::span<const RootRank> ranks = {});

  bool reachable(BlockId block) const { return reached_.contains(block); }
  // The reachable blocks, nearest to a root first; a block comes after its parent.
  std::span<const BlockId> order() const { return {order_.data(), order_.size()}; }

  // These four are for reachable blocks only. The first call of any of them may make an index.
  std::uint32_t position(BlockId block) const {  // In order().
    if (positions_.empty()) index_positions();
    return positions_[block];
  }
  // The block before this one on its path; kNoBlock if a root holds it directly.
  BlockId parent(BlockId block) const;
  // The root that holds it directly, or null.
  const Root* root_of(BlockId block) const { return root_at(position(block)); }
  Path path(BlockId block) const;

  // The same facts by position, for a pass over many blocks that stays in cache.
  std::uint32_t parent_position(std::uint32_t position) const {
    return is_rooted_.contains(position) ? kNoPosition : link_[position];
  }
  const Root* root_at(std::uint32_t position) const {
    return is_rooted_.contains(position) ? &roots_[link_[position]] : nullptr;
  }

 private:
  void mark_from(std::size_t head, const Adjacency& edges, Progress& progress);
  void index_positions() const;

  std::span<const Root> roots_;
  BlockId block_count_;
  BlockSet reached_;
  FlatArray<BlockId> order_;
  // These two are by position. A link is the parent's position, or an index into roots_.
  BlockSet is_rooted_;
  FlatArray<std::uint32_t> link_;
  mutable FlatArray<std::uint32_t> positions_;  // By block; empty until it is needed.
};

// A shortest path from any of `roots`. It searches from both ends, so it visits far fewer blocks
// than the classes above.
std::optional<Path> nearest_path(const Graph& graph, std::span<const Root> roots, BlockId target,
                                 Progress& progress);

// A shortest way from one block to another. From a block to itself, that is the shortest cycle.
std::optional<Path> shortest_path(const Graph& graph, BlockId from, BlockId to, Progress& progress);

}  // namespace inspector
