#include "debugger/analysis/path_tree.h"

namespace inspector {

FlatArray<GroupTree::NodeId> place_paths(View& view, std::span<const BlockId> wanted,
                                         const PathSteps& steps) {
  const Reachability& paths = view.holders();
  BlockSet unplaced(view.heap().block_count());
  std::size_t count = 0;
  for (BlockId block : wanted) {
    for (; block != kNoBlock && unplaced.insert(block); block = paths.parent(block)) {
      if (++count % 65536 == 0) view.progress().step("following paths", 0);
    }
  }

  FlatArray<GroupTree::NodeId> node_of(view.heap().block_count());
  // All at once: finding one child's slot at a time would be quadratic in a wide array.
  const auto place_children_of = [&](BlockId parent) {
    for (const Reference& reference : view.graph().references_from(parent)) {
      if (!unplaced.contains(reference.to) || paths.parent(reference.to) != parent) continue;
      node_of[reference.to] = steps.from_block(node_of[parent], reference);
      unplaced.erase(reference.to);
    }
  };
  const std::span<const BlockId> order = paths.order();
  for (std::size_t i = 0; i < order.size(); ++i) {
    if (i % 4096 == 0) view.progress().step("merging paths", double(i) / double(order.size()));
    const BlockId block = order[i];
    if (!unplaced.contains(block)) continue;
    if (const Root* root = paths.root_of(block)) {
      node_of[block] = steps.from_root(*root);
    } else {
      place_children_of(paths.parent(block));
    }
  }
  return node_of;
}

}  // namespace inspector
