#include "debugger/analysis/rootless_survivors.h"

#include <algorithm>

#include "debugger/analysis/view.h"
#include "debugger/graph/spread.h"

namespace inspector {
namespace {

constexpr std::size_t kMostStructuresShown = 3;

struct Found {
  BlockId head = kNoBlock;
  Amount amount;
};

// Gives each of `starts` in turn the `blocks` that it leads to and that no earlier start has taken.
// A start that was taken itself is dropped.
std::vector<Found> share_out(const Graph& graph, std::span<const BlockId> blocks,
                             std::span<const BlockId> starts, Progress& progress) {
  // All other blocks count as seen, so that no search leaves `blocks`.
  BlockSet seen(graph.block_count());
  for (BlockId block = 0; block < graph.block_count(); ++block) seen.insert(block);
  for (const BlockId block : blocks) seen.erase(block);

  std::vector<Found> all;
  FlatArray<BlockId> queue;
  for (const BlockId start : starts) {
    if (!seen.insert(start)) continue;
    const std::size_t first = queue.size();
    queue.push_back(start);
    spread(graph.forward(), queue, first, seen, progress);
    Found& found = all.emplace_back(Found{start});
    for (std::size_t i = first; i < queue.size(); ++i) {
      found.amount += {1, graph.heap().extent(queue[i]).size()};
    }
  }
  return all;
}

// A search in address order may start in the middle of a structure, and so split it. But the start
// that leads to such a piece always comes later, or it would have taken the piece. So we search
// again from the same starts in reverse order, which joins each piece to a start that leads to it.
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

  TypeRows rows(session.heap(), session.names());
  Counter by_type;
  for (const BlockId block : blocks) by_type.add(rows.of(block), heap.extent(block).size());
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
