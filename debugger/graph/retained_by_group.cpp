#include "debugger/graph/retained_by_group.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "debugger/graph/block_set.h"
#include "debugger/graph/parallel.h"

namespace inspector {
namespace {

// A bit for each group of a search, and one that every reachable block has.
using Mask = std::uint64_t;
constexpr std::size_t kGroupsInSearch = 63;
constexpr Mask kReached = Mask{1} << kGroupsInSearch;

// For each block, the groups that some path from a root avoids on its way there. A block is looked
// at again whenever its set has grown.
template <typename BitOf>
FlatArray<Mask> find_avoidable_groups(const Graph& graph, BitOf bit_of, Progress& progress) {
  constexpr std::size_t kAhead = 8;
  const Adjacency& edges = graph.forward();
  FlatArray<Mask> avoidable(graph.block_count());
  BlockSet is_queued(graph.block_count());
  FlatArray<BlockId> level;
  FlatArray<BlockId> next_level;
  const auto offer = [&](BlockId block, Mask avoided) {
    if ((avoided & ~avoidable[block]) == 0) return;
    avoidable[block] |= avoided;
    if (is_queued.insert(block)) next_level.push_back(block);
  };
  for (const Root& root : graph.roots()) offer(root.block, ~Mask{0});
  for (std::size_t visits = 0; !next_level.empty();) {
    std::swap(level, next_level);
    next_level.clear();
    // In the order of their ids, all but the targets are read from front to back.
    if (level.size() > graph.block_count() / 512) {
      level.clear();
      is_queued.for_each([&](BlockId block) { level.push_back(block); });
    }
    for (std::size_t i = 0; i < level.size(); ++i) {
      if (visits++ % 16384 == 0) {
        progress.step("finding retained sizes",
                      std::min(1.0, double(visits) / graph.block_count()));
      }
      if (i + 2 * kAhead < level.size()) {
        __builtin_prefetch(edges.of(level[i + 2 * kAhead]).data());
        __builtin_prefetch(&avoidable[level[i + 2 * kAhead]]);
        for (const BlockId target : edges.of(level[i + kAhead]))
          __builtin_prefetch(&avoidable[target]);
      }
      const BlockId block = level[i];
      is_queued.erase(block);
      const Mask avoided = avoidable[block] & ~bit_of(block);
      for (const BlockId target : edges.of(block)) offer(target, avoided);
    }
  }
  return avoidable;
}

void add_up_batch(const Graph& graph, std::span<const std::uint32_t> group_of,
                  std::span<const std::uint32_t> batch, std::span<Retained> retained,
                  Progress& progress) {
  const BlockId first_chunk = graph.heap().first_chunk();
  std::vector<Mask> bits(std::size_t{std::ranges::max(batch)} + 1);
  for (std::size_t i = 0; i < batch.size(); ++i) bits[batch[i]] = Mask{1} << i;
  const auto bit_of = [&](BlockId block) {
    return block < first_chunk && group_of[block] < bits.size() ? bits[group_of[block]] : 0;
  };
  const FlatArray<Mask> avoidable = find_avoidable_groups(graph, bit_of, progress);
  for_each_size(graph.heap(), progress, [&](BlockId block, std::uint64_t size) {
    if ((avoidable[block] & kReached) == 0) return;
    for (Mask keepers = ~avoidable[block] | bit_of(block); keepers != 0; keepers &= keepers - 1) {
      retained[std::countr_zero(keepers)] +=
          block < first_chunk ? Retained{size, 1} : Retained{.malloc_bytes = size};
    }
  });
}

}  // namespace

std::vector<Retained> retained_by_group(const Graph& graph, std::span<const std::uint32_t> group_of,
                                        std::span<const std::uint32_t> groups, Progress& progress) {
  std::vector<Retained> retained(groups.size());
  const auto add_up_every_other = [&](std::size_t first, Progress& own) {
    for (; first < groups.size(); first += 2 * kGroupsInSearch) {
      const std::size_t count = std::min(kGroupsInSearch, groups.size() - first);
      add_up_batch(graph, group_of, groups.subspan(first, count),
                   std::span(retained).subspan(first, count), own);
    }
  };
  run_side_by_side(
      groups.size() > kGroupsInSearch ? useful_thread_count(graph.heap()) : 1, progress,
      [&](Progress& aside) { add_up_every_other(kGroupsInSearch, aside); },
      [&] { add_up_every_other(0, progress); });
  return retained;
}

}  // namespace inspector
