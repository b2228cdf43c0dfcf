// The fewest slots to clear so that nothing reaches a block.
#pragma once

#include <vector>

#include "debugger/graph/graph.h"

namespace inspector {

struct Cut {
  std::vector<Root> roots;
  std::vector<Reference> references;

  std::size_t size() const { return roots.size() + references.size(); }
};

// Of the smallest cuts, the one nearest to the block, which frees the least else. It is empty if
// the block is unreachable.
Cut minimal_cut(const Graph& graph, BlockId target, Progress& progress);

}  // namespace inspector
