#include "debugger/graph/retained_by_group.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "debugger/graph/block_set.h"
#include "debugger/graph/retained_near_group.h"
#include "debugger/support/parallel.h"

namespace inspector {
namespace {

constexpr const char* kPhase = "finding retained sizes";

// A mask has a bit for each group of a search, and one that every reachable block has.
template <typename Mask>
constexpr std::size_t kGroupsIn = std::numeric_limits<Mask>::digits - 1;
constexpr std::size_t kGroupsInSearch = kGroupsIn<std::uint64_t>;

// For each block, the groups that its shortest path avoids on its way there.
template <typename Mask, typename BitOf>
FlatArray<Mask> find_avoided_groups(const Reachability& paths, BlockId block_count, BitOf bit_of,
                                    Progress& progress) {
  const std::span<const BlockId> order = paths.order();
  FlatArray<Mask> avoided(block_count);
  FlatArray<Mask> passed_on(order.size());  // By position.
  for (std::uint32_t position = 0; position < order.size(); ++position) {
    passed_on[position] = ~bit_of(order[position]);
  }
  for (std::uint32_t position = 0; position < order.size(); ++position) {
    if (position % 65536 == 0) progress.step(kPhase, double(position) / double(order.size()));
    const std::uint32_t parent = paths.parent_position(position);
    const Mask mask = parent != kNoPosition ? passed_on[parent] : std::numeric_limits<Mask>::max();
    avoided[order[position]] = mask;
    passed_on[position] &= mask;
  }
  return avoided;
}

// For each block, the groups that some path from a root avoids. A block is looked at again whenever
// its set has grown. The sets start as those of the shortest paths, so that fewer of them grow.
template <typename Mask, typename BitOf>
FlatArray<Mask> find_avoidable_groups(const Graph& graph, const Reachability& paths, BitOf bit_of,
                                      Progress& progress) {
  constexpr std::size_t kAhead = 8;
  const Adjacency& edges = graph.forward();
  FlatArray<Mask> avoidable =
      find_avoided_groups<Mask>(paths, graph.block_count(), bit_of, progress);
  BlockSet is_queued(graph.block_count());
  FlatArray<BlockId> level;
  FlatArray<BlockId> next_level;
  const auto queue = [&](BlockId block) {
    if (is_queued.insert(block)) next_level.push_back(block);
  };
  const auto offer = [&](BlockId block, Mask avoided) {
    if ((avoided & ~avoidable[block]) == 0) return;
    avoidable[block] |= avoided;
    queue(block);
  };
  for (BlockId block = 0; block < graph.block_count(); ++block) {
    if (paths.reachable(block) && !edges.of(block).empty()) queue(block);
  }
  for (std::size_t visits = 0; !next_level.empty();) {
    std::swap(level, next_level);
    next_level.clear();
    // In the order of their ids, all but the targets are read from front to back.
    if (level.size() > graph.block_count() / 512) is_queued.copy_to(level);
    for (std::size_t i = 0; i < level.size(); ++i) {
      if (visits++ % 16384 == 0) {
        progress.step(kPhase, std::min(1.0, double(visits) / graph.block_count()));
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

template <typename Mask>
std::vector<Retained> search_with(const Graph& graph, const Reachability& paths,
                                  std::span<const std::uint32_t> group_of,
                                  std::span<const std::uint32_t> batch, Progress& progress) {
  const BlockId first_chunk = graph.heap().first_chunk();
  std::vector<Mask> bits(std::size_t{std::ranges::max(batch)} + 1);
  for (std::size_t i = 0; i < batch.size(); ++i) bits[batch[i]] = Mask{1} << i;
  const auto bit_of = [&](BlockId block) -> Mask {
    return block < first_chunk && group_of[block] < bits.size() ? bits[group_of[block]] : 0;
  };
  const FlatArray<Mask> avoidable = find_avoidable_groups<Mask>(graph, paths, bit_of, progress);
  std::vector<Retained> retained(batch.size());
  for_each_size(graph.heap(), progress, [&](BlockId block, std::uint64_t size) {
    if (avoidable[block] >> kGroupsIn<Mask> == 0) return;
    for (Mask keepers = ~avoidable[block] | bit_of(block); keepers != 0; keepers &= keepers - 1) {
      retained[std::countr_zero(keepers)] +=
          block < first_chunk ? Retained{size, 1} : Retained{.malloc_bytes = size};
    }
  });
  return retained;
}

// With narrow masks, more of them stay in the cache.
std::vector<Retained> search(const Graph& graph, const Reachability& paths,
                             std::span<const std::uint32_t> group_of,
                             std::span<const std::uint32_t> batch, Progress& progress) {
  return batch.size() <= kGroupsIn<std::uint16_t>
             ? search_with<std::uint16_t>(graph, paths, group_of, batch, progress)
             : search_with<std::uint64_t>(graph, paths, group_of, batch, progress);
}

}  // namespace

std::vector<Retained> retained_by_group(const Graph& graph, const Reachability& paths,
                                        std::span<const std::uint32_t> group_of,
                                        std::span<const std::uint32_t> groups, Progress& progress) {
  const NearbyRetention nearby(graph, paths, group_of, groups, progress);
  std::vector<std::size_t> far_indexes;
  std::vector<std::uint32_t> far_groups;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    if (nearby.has_few_suspects(index)) continue;
    far_indexes.push_back(index);
    far_groups.push_back(groups[index]);
  }
  std::vector<Retained> retained(groups.size());
  const auto search_every_other_batch = [&](std::size_t first, Progress& own) {
    for (; first < far_groups.size(); first += 2 * kGroupsInSearch) {
      const std::size_t count = std::min(kGroupsInSearch, far_groups.size() - first);
      const std::vector<Retained> found =
          search(graph, paths, group_of, std::span(far_groups).subspan(first, count), own);
      for (std::size_t i = 0; i < count; ++i) retained[far_indexes[first + i]] = found[i];
    }
  };
  const auto do_the_rest = [&](Progress& aside) {
    nearby.add_up(retained, aside);
    search_every_other_batch(kGroupsInSearch, aside);
  };
  run_side_by_side(far_groups.empty() ? 1 : useful_thread_count(graph.heap()), progress,
                   do_the_rest, [&] { search_every_other_batch(0, progress); });
  return retained;
}

}  // namespace inspector
