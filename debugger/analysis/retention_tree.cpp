#include "debugger/analysis/retention_tree.h"

#include "debugger/analysis/block_groups.h"
#include "debugger/analysis/view.h"
#include "debugger/graph/holdings.h"

namespace inspector {
namespace {

constexpr std::uint32_t kMaxDepth = 24;

}  // namespace

std::vector<RetentionNode> retention_tree(View& asked) {
  View& view = asked.for_sizes();
  const Graph& graph = view.graph();
  const Dominators& dominators = view.ranked_dominators();
  Progress& progress = view.progress();
  BlockGroups groups(view.session());
  GroupTree tree(kMaxDepth);
  std::vector<OwnerId> owner_of_root;
  for (const Root& root : graph.roots()) {
    progress.step("naming roots", double(owner_of_root.size()) / double(graph.roots().size()));
    owner_of_root.push_back(groups.of_root(root));
  }
  const Holdings holdings = find_holdings(graph, dominators, owner_of_root, progress);
  const GroupId shared = groups.named("(shared between roots)");

  std::vector<RetentionNode> result(1);
  const std::span<const BlockId> order = dominators.order();
  FlatArray<GroupTree::NodeId> node_at(order.size());
  const BlockId first_chunk = view.heap().first_chunk();
  // These are looked up in the order of the blocks' addresses, which is far quicker.
  FlatArray<GroupId> group_at(order.size());
  for (BlockId block = 0, count = graph.block_count(); block < count; ++block) {
    if (block % 16384 == 0) progress.step("naming blocks", double(block) / count);
    const std::uint32_t position = dominators.position(block);
    if (position == kNoPosition) continue;
    if (block >= first_chunk && dominators.retained_at(position).all_bytes() == 0) continue;
    group_at[position] = groups.of_block(block);
  }
  for (std::uint32_t position = 0; position < order.size(); ++position) {
    if (position % 16384 == 0) progress.step("grouping", double(position) / double(order.size()));
    const std::uint64_t bytes = dominators.retained_at(position).all_bytes();
    if (bytes == 0) continue;
    const BlockId block = order[position];
    const std::uint32_t above = dominators.dominator_position(position);
    GroupTree::NodeId parent = GroupTree::kTop;
    if (above != kNoPosition) {
      parent = node_at[above];
      // A block's own bytes are those that it retains, less those that its children do.
      result[parent].own_bytes -= bytes;
    } else {
      const OwnerId owner = holdings.all[holdings.at_position[position]].owner;
      parent = tree.child(parent, 0, owner != kSeveralOwners ? owner : shared);
    }
    const GroupId group = group_at[position];
    const bool is_typed_chunk = block >= first_chunk && view.names().type_of(block) != kNoType;
    const GroupTree::NodeId node = node_at[position] = tree.child(
        parent, 0, is_typed_chunk ? groups.named(groups.name(group) + " (malloc)") : group);
    result.resize(tree.nodes().size());
    result[node].blocks += block < first_chunk ? 1 : 0;
    result[node].own_bytes += bytes;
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
