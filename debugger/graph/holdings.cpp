#include "debugger/graph/holdings.h"

#include "debugger/graph/block_set.h"

namespace inspector {
namespace {

constexpr OwnerId kNoOwnerYet = kSeveralOwners - 1;

// For each holding, the holdings that its blocks refer to. A holding's top block dominates its
// other blocks, so only the referrers of top blocks need to be looked at.
Adjacency link_holdings(const Graph& graph, const Dominators& dominators, const Holdings& holdings,
                        Progress& progress) {
  const Adjacency& referrers = graph.reverse(progress);
  Adjacency inwards;
  inwards.starts.resize(holdings.all.size() + 1);
  for (std::size_t index = 0; index < holdings.all.size(); ++index) {
    if (index % 4096 == 0) progress.step("finding owners", double(index) / holdings.all.size());
    for (const BlockId referrer : referrers.of(holdings.all[index].block)) {
      if (!dominators.reachable(referrer)) continue;
      const std::uint32_t from = holdings.at_position[dominators.position(referrer)];
      if (from != index) inwards.neighbours.push_back(from);
    }
    inwards.starts[index + 1] = static_cast<EdgeIndex>(inwards.neighbours.size());
  }
  return transpose(inwards, useful_thread_count(graph.heap()), progress);
}

}  // namespace

Holdings find_holdings(const Graph& graph, const Dominators& dominators,
                       std::span<const OwnerId> owner_of_root, Progress& progress) {
  Holdings holdings;
  const std::span<const BlockId> order = dominators.order();
  holdings.at_position.resize(order.size());
  for (std::uint32_t position = 0; position < order.size(); ++position) {
    const std::uint32_t above = dominators.dominator_position(position);
    if (above == kNoPosition) {
      holdings.at_position[position] = static_cast<std::uint32_t>(holdings.all.size());
      holdings.all.push_back({order[position], kNoOwnerYet});
    } else {
      holdings.at_position[position] = holdings.at_position[above];
    }
  }

  // An owner changes at most twice, from none to one to several, so this is linear.
  const Adjacency links = link_holdings(graph, dominators, holdings, progress);
  BlockSet settled(holdings.all.size());
  FlatArray<std::uint32_t> changed;
  const auto offer = [&](std::uint32_t index, OwnerId owner) {
    OwnerId& present = holdings.all[index].owner;
    if (settled.contains(index) || present == owner || present == kSeveralOwners) return;
    present = present == kNoOwnerYet ? owner : kSeveralOwners;
    changed.push_back(index);
  };
  for (const RootRank rank : kRootRanks) {
    for (std::size_t i = 0; i < graph.roots().size(); ++i) {
      if (dominators.ranks()[i] != rank) continue;
      offer(holdings.at_position[dominators.position(graph.roots()[i].block)], owner_of_root[i]);
    }
    // A compiler may give a procedure its own pointer to the value of a variable that it uses. The
    // value still belongs to that variable, so no owner that only leads to it has a share.
    for (std::size_t i = 0; i < graph.roots().size(); ++i) {
      const Root& root = graph.roots()[i];
      if (dominators.ranks()[i] == rank && root.role == RootRole::kOfLanguage &&
          !is_transient(root)) {
        settled.insert(holdings.at_position[dominators.position(root.block)]);
      }
    }
    for (std::size_t head = 0; head < changed.size(); ++head) {
      if (head % 4096 == 0) progress.step("finding owners", double(head) / changed.size());
      const std::uint32_t index = changed[head];
      for (const std::uint32_t next : links.of(index)) offer(next, holdings.all[index].owner);
    }
    for (const std::uint32_t index : changed) settled.insert(index);
    changed.clear();
  }
  return holdings;
}

}  // namespace inspector
