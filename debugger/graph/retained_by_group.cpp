#include "debugger/graph/retained_by_group.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "debugger/graph/block_set.h"

namespace inspector {
namespace {

// A bit for each group of a search, and one that every reachable block has.
using Mask = std::uint64_t;
constexpr std::size_t kGroupsInSearch = 63;
constexpr Mask kReached = Mask{1} << kGroupsInSearch;

// For each block, the groups that some path from a root to it avoids. A block is looked at again
// whenever its set has grown.
template <typename BitOf>
FlatArray<Mask> find_avoidable_groups(const Graph& graph, BitOf bit_of, Progress& progress) {
  FlatArray<Mask> avoidable(graph.block_count());
  BlockSet is_queued(graph.block_count());
  FlatArray<BlockId> level;
  FlatArray<BlockId> next_level;
  const auto offer = [&](BlockId block, Mask avoided) {
    const Mask more = avoided & ~avoidable[block] & ~bit_of(block);
    avoidable[block] |= more;
    if (more != 0 && is_queued.insert(block)) next_level.push_back(block);
  };
  for (const Root& root : graph.roots()) offer(root.block, ~Mask{0});
  for (std::size_t visits = 0; !next_level.empty();) {
    std::swap(level, next_level);
    next_level.clear();
    for (const BlockId block : level) {
      if (visits++ % 16384 == 0) {
        progress.step("finding retained sizes",
                      std::min(1.0, double(visits) / graph.block_count()));
      }
      is_queued.erase(block);
      for (const BlockId target : graph.forward().of(block)) offer(target, avoidable[block]);
    }
  }
  return avoidable;
}

}  // namespace

std::vector<Retained> retained_by_group(const Graph& graph, std::span<const std::uint32_t> group_of,
                                        std::span<const std::uint32_t> groups, Progress& progress) {
  std::vector<Retained> retained(groups.size());
  const BlockId first_chunk = graph.heap().first_chunk();
  for (std::size_t first = 0; first < groups.size(); first += kGroupsInSearch) {
    const auto batch = groups.subspan(first, std::min(kGroupsInSearch, groups.size() - first));
    std::vector<Mask> bits(std::size_t{std::ranges::max(batch)} + 1);
    for (std::size_t i = 0; i < batch.size(); ++i) bits[batch[i]] = Mask{1} << i;
    const auto bit_of = [&](BlockId block) {
      return block < first_chunk && group_of[block] < bits.size() ? bits[group_of[block]] : 0;
    };
    const FlatArray<Mask> avoidable = find_avoidable_groups(graph, bit_of, progress);
    for_each_size(graph.heap(), progress, [&](BlockId block, std::uint64_t size) {
      if ((avoidable[block] & kReached) == 0) return;
      for (Mask keepers = ~avoidable[block]; keepers != 0; keepers &= keepers - 1) {
        retained[first + std::countr_zero(keepers)] +=
            block < first_chunk ? Retained{size, 1} : Retained{.malloc_bytes = size};
      }
    });
  }
  return retained;
}

}  // namespace inspector
