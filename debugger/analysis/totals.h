// Adds up blocks by group. Every table of types, sites or holding paths is counted here.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "debugger/analysis/block_groups.h"
#include "debugger/graph/amounts.h"

namespace inspector {

class View;

struct Totals {
  GroupId group = 0;
  Amount live;  // Of the blocks that are reachable, or may be.
  Amount unreachable;
  std::optional<Retained> retained;
};

// For groups with dense ids.
class Counter {
 public:
  void add(GroupId group, std::uint64_t size, bool is_live = true) {
    if (group >= by_group_.size()) make_room(group);
    Totals& row = by_group_[group];
    (is_live ? row.live : row.unreachable) += {1, size};
  }

  Totals all() const;
  // The groups that have a block, in the order of their ids.
  std::vector<Totals> groups() const;

 private:
  void make_room(GroupId last);

  std::vector<Totals> by_group_;
};

enum class TotalsOrder : std::uint8_t { kBytes, kCount, kRetainedBytes };

struct TotalsOptions {
  std::optional<std::uint32_t> zone;  // Only its blocks count.
  TotalsOrder order = TotalsOrder::kBytes;
  std::uint64_t limit = ~std::uint64_t{0};
  bool wants_retained_bytes = false;
  bool counts_all_as_live = false;  // For a heap in which no block can be called unreachable.
};

struct HeapTotals {
  Totals all;
  std::uint64_t group_count = 0;
  std::vector<Totals> largest;  // In order, and cut to the limit.
};

// `group_of` has an entry for every block.
HeapTotals add_up_heap(View& view, std::span<const GroupId> group_of, const TotalsOptions& options);

}  // namespace inspector
