#include "debugger/analysis/rootless_survivors.h"

#include <algorithm>

#include "debugger/analysis/view.h"

namespace inspector {
namespace {

constexpr const char* kPhase = "looking at what no known root holds";
constexpr std::size_t kMostStructuresShown = 3;

struct Found {
  BlockId head = kNoBlock;
  Amount amount;
};

// Takes from `left` all that `start` reaches within it, and returns how much that was.
Amount take_reached(const Graph& graph, BlockId start, BlockSet& left, Progress& progress) {
  Amount taken;
  left.erase(start);
  for (std::vector<BlockId> pending{start}; !pending.empty();) {
    const BlockId block = pending.back();
    pending.pop_back();
    if (block % 65536 == 0) progress.step(kPhase, double(block) / graph.block_count());
    taken += {1, graph.heap().extent(block).size()};
    for (const BlockId next : graph.forward().of(block)) {
      if (!left.contains(next)) continue;
      left.erase(next);
      pending.push_back(next);
    }
  }
  return taken;
}

// Searches from each of `starts` in turn, unless an earlier search has reached it.
std::vector<Found> share_out(const Graph& graph, std::span<const BlockId> blocks,
                             std::span<const BlockId> starts, Progress& progress) {
  BlockSet left(graph.block_count());
  for (const BlockId block : blocks) left.insert(block);
  std::vector<Found> found;
  for (const BlockId start : starts) {
    if (left.contains(start)) found.push_back({start, take_reached(graph, start, left, progress)});
  }
  return found;
}

// In the first round no head leads to a later one, or that would have been reached already. So a
// second round, from the last head to the first, keeps only heads that no other head leads to.
std::vector<Found> find_structures(const Graph& graph, std::span<const BlockId> blocks,
                                   Progress& progress) {
  std::vector<BlockId> heads;
  for (const Found& found : share_out(graph, blocks, blocks, progress)) heads.push_back(found.head);
  std::ranges::reverse(heads);
  return share_out(graph, blocks, heads, progress);
}

}  // namespace

RootlessSurvivors find_rootless_survivors(Session& session) {
  const Heap& heap = session.heap();
  std::vector<BlockId> blocks = heap.marked_with_roots_from_code();
  if (blocks.empty()) return {};
  const Reachability& reached = session.view().reachability();
  std::erase_if(blocks, [&](BlockId block) { return reached.reachable(block); });

  TypeRows rows(session.names());
  Counter by_type;
  for (const BlockId block : blocks) {
    const std::uint64_t size = heap.extent(block).size();
    by_type.add(rows.of(block, size), block, size);
  }
  std::vector<Found> structures = find_structures(session.graph(), blocks, session.progress());
  RootlessSurvivors survivors{.amount = by_type.all().live,
                              .structure_count = structures.size(),
                              .contents = largest_types(by_type, rows)};
  std::stable_sort(structures.begin(), structures.end(),
                   [](const Found& a, const Found& b) { return a.amount.bytes > b.amount.bytes; });
  structures.resize(std::min(structures.size(), kMostStructuresShown));
  for (const Found& found : structures) {
    survivors.largest.push_back({label_block(session, found.head), found.amount});
  }
  return survivors;
}

bool is_rootless_survivor(Session& session, BlockId block) {
  return std::ranges::binary_search(session.heap().marked_with_roots_from_code(), block) &&
         !session.view().reachability().reachable(block);
}

}  // namespace inspector
