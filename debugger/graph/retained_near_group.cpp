#include "debugger/graph/retained_near_group.h"

#include <algorithm>

#include "debugger/graph/prefetch_rows.h"

namespace inspector {
namespace {

constexpr const char* kPhase = "finding retained sizes";
constexpr std::size_t kAhead = 16;

}  // namespace

NearbyRetention::NearbyRetention(const Graph& graph, const Reachability& paths,
                                 std::span<const std::uint32_t> group_of,
                                 std::span<const std::uint32_t> groups, Progress& progress)
    : graph_(graph),
      paths_(paths),
      first_chunk_(graph.heap().first_chunk()),
      group_of_(group_of),
      suspects_(groups.size()),
      has_too_many_(groups.size()) {
  for (std::uint32_t index = 0; index < groups.size(); ++index) {
    const std::size_t group = groups[index];
    if (group >= index_by_group_.size()) index_by_group_.resize(group + 1, kNoIndex);
    index_by_group_[group] = index;
  }
  find_suspects(progress);
  if (std::ranges::any_of(suspects_, [](const auto& some) { return !some.empty(); })) {
    referrers_ = &graph.reverse(progress);
  }
}

// Checking one suspect costs about what a search of the whole graph spends on 128 blocks for one
// group. So with more suspects than a 128th of all blocks, the search is cheaper. The total over
// all groups has a limit too, which bounds the work that is wasted on those that get too many.
void NearbyRetention::add_suspect(std::uint32_t index, BlockId block) {
  constexpr std::size_t kAlwaysFew = 8;
  const std::size_t blocks = graph_.block_count();
  suspects_[index].push_back(block);
  if (suspects_[index].size() > blocks / 128 + kAlwaysFew || ++suspect_count_ > 2 * blocks) {
    has_too_many_[index] = true;
    suspects_[index] = std::vector<BlockId>();
  }
}

// Each block has a list of the groups on its path. The list shares its tail with the parent's.
void NearbyRetention::find_suspects(Progress& progress) {
  struct Entry {
    std::uint32_t index;
    std::uint32_t next;  // 0 at the end of the list.
  };
  FlatArray<Entry> entries(1);
  const std::span<const BlockId> order = paths_.order();
  FlatArray<std::uint32_t> list_at(order.size());
  for (std::uint32_t position = 0; position < order.size(); ++position) {
    if (position % 16384 == 0) progress.step(kPhase, double(position) / double(order.size()));
    if (position + kAhead < order.size() && order[position + kAhead] < first_chunk_) {
      __builtin_prefetch(&group_of_[order[position + kAhead]]);
    }
    const std::uint32_t parent = paths_.parent_position(position);
    std::uint32_t list = parent != kNoPosition ? list_at[parent] : 0;
    const std::uint32_t own = index_of(order[position]);
    bool lacks_own = own != kNoIndex && !has_too_many_[own];
    for (std::uint32_t* link = &list; *link != 0;) {
      Entry& entry = entries[*link];
      if (has_too_many_[entry.index]) {
        *link = entry.next;
        continue;
      }
      if (entry.index == own) {
        lacks_own = false;
      } else {
        add_suspect(entry.index, order[position]);
      }
      link = &entry.next;
    }
    if (parent != kNoPosition) list_at[parent] = list;
    if (lacks_own) entries.push_back({own, list});
    list_at[position] = lacks_own ? static_cast<std::uint32_t>(entries.size() - 1) : list;
  }
}

// A reachable block that is neither a suspect nor in the group has a path that avoids the group.
// The group therefore does not retain the suspects that such a block leads to.
Retained NearbyRetention::retained_suspects(std::uint32_t index, BlockSet& is_suspect) const {
  const std::vector<BlockId>& suspects = suspects_[index];
  for (const BlockId block : suspects) is_suspect.insert(block);
  const auto avoids_group = [&](BlockId block) {
    return paths_.reachable(block) && !is_suspect.contains(block) && index_of(block) != index;
  };
  std::vector<BlockId> cleared;
  for (std::size_t i = 0; i < suspects.size(); ++i) {
    prefetch_rows(referrers_->starts, referrers_->neighbours, suspects, i);
    if (std::ranges::any_of(referrers_->of(suspects[i]), avoids_group)) {
      cleared.push_back(suspects[i]);
    }
  }
  for (const BlockId block : cleared) is_suspect.erase(block);
  for (std::size_t i = 0; i < cleared.size(); ++i) {
    for (const BlockId target : graph_.forward().of(cleared[i])) {
      if (!is_suspect.contains(target)) continue;
      is_suspect.erase(target);
      cleared.push_back(target);
    }
  }

  Retained retained;
  for (const BlockId block : suspects) {
    if (!is_suspect.contains(block)) continue;
    is_suspect.erase(block);
    std::uint64_t size = 0;
    graph_.heap().sizes(block, {&size, 1});
    retained += block < first_chunk_ ? Retained{size, 1} : Retained{.malloc_bytes = size};
  }
  return retained;
}

void NearbyRetention::add_up(std::span<Retained> retained, Progress& progress) const {
  for_each_size(graph_.heap(), progress, [&](BlockId block, std::uint64_t size) {
    const std::uint32_t index = index_of(block);
    if (index != kNoIndex && has_few_suspects(index) && paths_.reachable(block)) {
      retained[index] += Retained{size, 1};
    }
  });
  BlockSet is_suspect(graph_.block_count());
  for (std::uint32_t index = 0; index < suspects_.size(); ++index) {
    if (suspects_[index].empty()) continue;
    progress.step(kPhase, double(index) / double(suspects_.size()));
    retained[index] += retained_suspects(index, is_suspect);
  }
}

}  // namespace inspector
