// What a group of blocks retains, where that is little. A group can retain only blocks whose
// shortest path passes through it. These are its suspects. If it has few, looking at their
// referrers is far quicker than a search of the whole graph.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "debugger/graph/amounts.h"
#include "debugger/graph/paths.h"

namespace inspector {

class NearbyRetention {
 public:
  // The arguments are as for retained_by_group(), and must outlive this.
  NearbyRetention(const Graph& graph, const Reachability& paths,
                  std::span<const std::uint32_t> group_of, std::span<const std::uint32_t> groups,
                  Progress& progress);

  // Groups go by their index in `groups`.
  bool has_few_suspects(std::size_t index) const { return !has_too_many_[index]; }
  // Fills in the groups that have few suspects. It may run on another thread.
  void add_up(std::span<Retained> retained, Progress& progress) const;

 private:
  static constexpr std::uint32_t kNoIndex = ~std::uint32_t{0};

  std::uint32_t index_of(BlockId block) const {
    const bool is_asked = block < first_chunk_ && group_of_[block] < index_by_group_.size();
    return is_asked ? index_by_group_[group_of_[block]] : kNoIndex;
  }
  void find_suspects(Progress& progress);
  void add_suspect(std::uint32_t index, BlockId block);
  // `is_suspect` is empty before and after.
  Retained retained_suspects(std::uint32_t index, BlockSet& is_suspect) const;

  const Graph& graph_;
  const Reachability& paths_;
  const BlockId first_chunk_;
  const std::span<const std::uint32_t> group_of_;
  std::vector<std::uint32_t> index_by_group_;
  std::vector<std::vector<BlockId>> suspects_;  // Without the group's own blocks.
  std::vector<bool> has_too_many_;
  std::uint64_t suspect_count_ = 0;
  const Adjacency* referrers_ = nullptr;  // Null if there are no suspects.
};

}  // namespace inspector
