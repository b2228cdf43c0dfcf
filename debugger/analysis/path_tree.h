// Merges the paths to many blocks into one tree. `roots --type` and the census call the nodes by
// different names, so each says which node a root or a reference leads to.
#pragma once

#include <functional>
#include <span>

#include "debugger/analysis/block_groups.h"
#include "debugger/analysis/view.h"

namespace inspector {

struct PathSteps {
  // The node of the block that a root holds.
  std::function<GroupTree::NodeId(const Root& root)> from_root;
  // The node of the block that a reference leads to, given that of the block that it is in.
  std::function<GroupTree::NodeId(GroupTree::NodeId above, const Reference& reference)> from_block;
};

// Takes one step for each block on the best path to any of `wanted`, nearest to its root first, and
// returns the blocks' nodes. Only those blocks are named. The wanted ones must be reachable.
FlatArray<GroupTree::NodeId> place_paths(View& view, std::span<const BlockId> wanted,
                                         const PathSteps& steps);

}  // namespace inspector
