// The index that every search runs on: who keeps whom alive, and the roots. To ask "what if these
// were not there", make a second graph with without() and run the same searches on that.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "debugger/graph/adjacency.h"
#include "debugger/heap/heap.h"
#include "debugger/support/progress.h"

namespace inspector {

// A search lists the reachable blocks in some order. This is the position of no block there.
inline constexpr std::uint32_t kNoPosition = ~std::uint32_t{0};

// An empty function ignores nothing.
struct Filter {
  std::function<bool(const Root&)> ignores_root;
  // Asked about every strong reference in the heap, so it costs far more than ignoring roots.
  std::function<bool(const Reference&)> ignores_reference;

  bool empty() const { return !ignores_root && !ignores_reference; }
};

// For one thread at a time. The heap, and whatever a filter refers to, must outlive it.
class Graph {
 public:
  Graph(const Heap& heap, Progress& progress);

  // Shares this graph's edges if only roots are ignored.
  Graph without(const Filter& filter, Progress& progress) const;

  // The same, with a root also for each finalization cycle that other roots lead to. Such a cycle
  // explains nothing now, but would keep its blocks if those roots let go.
  Graph with_all_finalization_cycles(Progress& progress) const;

  const Heap& heap() const { return *heap_; }
  BlockId block_count() const { return forward().block_count(); }
  // The heap's, and one for each finalization cycle that none of those leads to. Over malloc
  // memory, there is also each inner root that is on a cycle.
  std::span<const Root> roots() const;

  const Adjacency& forward() const { return edges_->forward; }
  // Built on first use.
  const Adjacency& reverse(Progress& progress) const;

  // The slots behind the edges: strong, and not ignored.
  std::vector<Reference> references_from(BlockId block) const;
  // The same for many blocks, which are in ascending order. It calls `visit` with each batch.
  void for_each_batch_of_references(
      std::span<const BlockId> blocks, Progress& progress, std::string_view phase,
      const std::function<void(std::span<const Reference>)>& visit) const;
  std::vector<Reference> references_between(BlockId from, BlockId to) const;
  // For each block of a path but the last, the slot that best shows why it keeps the next alive.
  // Throws Error if one has none.
  std::vector<Reference> links_along(std::span<const BlockId> path) const;

 private:
  struct Edges {
    Adjacency forward;
    Adjacency reverse;  // Without rows until it is needed.
    std::function<bool(const Reference&)> ignores;
  };

  std::vector<Reference> not_ignored(std::vector<Reference> references) const;
  void find_cycles(bool also_held_ones, Progress& progress);

  const Heap* heap_;
  std::shared_ptr<Edges> edges_;
  std::shared_ptr<const std::vector<Root>> kept_roots_;  // Null if they are just the heap's.
};

}  // namespace inspector
