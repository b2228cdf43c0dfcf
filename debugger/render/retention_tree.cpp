#include "debugger/render/retention_tree.h"

#include <unordered_map>

#include "debugger/render/block_groups.h"

namespace inspector {
namespace {

constexpr std::uint32_t kMaxDepth = 24;

// For each block that a root holds directly, the root to put it under: a stack's only if it must
// be.
std::unordered_map<BlockId, const Root*> direct_roots(const Graph& graph) {
  std::unordered_map<BlockId, const Root*> roots;
  for (const Root& root : graph.roots()) {
    const Root*& chosen = roots[root.block];
    if (chosen == nullptr || chosen->kind == RootKind::kStack ||
        chosen->kind == RootKind::kRegister) {
      chosen = &root;
    }
  }
  return roots;
}

}  // namespace

std::vector<RetentionNode> retention_tree(const Graph& graph, const Dominators& dominators,
                                          Names& names, Progress& progress) {
  BlockGroups groups(graph.heap(), names);
  GroupTree tree(kMaxDepth);
  const auto roots = direct_roots(graph);
  const GroupId shared = groups.named("(shared between roots)");

  std::vector<RetentionNode> result(1);
  const std::span<const BlockId> order = dominators.order();
  FlatArray<GroupTree::NodeId> node_at(order.size());
  for (std::uint32_t position = 0; position < order.size(); ++position) {
    if (position % 16384 == 0) progress.step("grouping", double(position) / double(order.size()));
    const BlockId block = order[position];
    const std::uint32_t above = dominators.dominator_position(position);
    GroupTree::NodeId parent = GroupTree::kTop;
    if (above != Dominators::kNoPosition) {
      parent = node_at[above];
    } else {
      const auto root = roots.find(block);
      parent = tree.child(parent, 0, root != roots.end() ? groups.of_root(*root->second) : shared);
    }
    const GroupTree::NodeId node = node_at[position] =
        tree.child(parent, 0, groups.of_block(block));
    std::uint64_t size = 0;
    graph.heap().sizes(block, {&size, 1});
    result.resize(tree.nodes().size());
    ++result[node].blocks;
    result[node].own_bytes += size;
  }

  result[0].label = "all roots";
  for (std::size_t id = result.size() - 1; id > 0; --id) {
    RetentionNode& node = result[id];
    node.parent = tree.nodes()[id].parent;
    node.label = groups.name(tree.nodes()[id].group);
    node.retained_bytes += node.own_bytes;
    result[node.parent].retained_bytes += node.retained_bytes;
  }
  return result;
}

}  // namespace inspector
