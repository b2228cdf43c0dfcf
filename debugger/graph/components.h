// The strongly connected components of a graph: the sets of blocks that all lead to each other. It
// is Tarjan's search, without recursion.
#pragma once

#include "debugger/graph/adjacency.h"
#include "debugger/graph/block_set.h"

namespace inspector {

class Components {
 public:
  // The blocks in `left_out` are not visited.
  Components(const Adjacency& edges, BlockSet left_out, Progress& progress);

  // Finds the components of all that `start` leads to.
  void explore(BlockId start);

  // Equal for the blocks of one component; 0 for a block that was left out or not explored.
  std::uint32_t component_of(BlockId block) const { return lowest_[block]; }
  bool has_other_blocks(BlockId block) const { return in_company_.contains(block); }

 private:
  struct Call {
    BlockId block;
    std::uint32_t number;
    std::uint32_t next_edge;
  };

  void open(BlockId block);
  void close_component_of(BlockId first);

  const Adjacency& edges_;
  Progress& progress_;
  BlockSet closed_;
  // The lowest number of an open block that each is known to lead to; 0 until it is opened.
  FlatArray<std::uint32_t> lowest_;
  BlockSet in_company_;
  FlatArray<BlockId> open_;
  FlatArray<Call> calls_;
  std::uint32_t opened_ = 0;
  std::size_t steps_ = 0;
};

}  // namespace inspector
