// Tells whether a run of blocks is joined by one link of a list, over and over: the same slot, to
// the same place in a block of the same size.
#pragma once

#include <span>

#include "debugger/graph/graph.h"

namespace inspector {

// Paths to one block may share millions of hops, so it remembers the last run that was uniform.
class UniformRuns {
 public:
  explicit UniformRuns(const Graph& graph) : graph_(graph) {}

  // `run` is part of a path, and has at least two blocks.
  bool is_uniform(std::span<const BlockId> run, Progress& progress);

 private:
  const Graph& graph_;
  FlatArray<BlockId> known_;  // Its last block first.
};

}  // namespace inspector
