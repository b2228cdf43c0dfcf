#include "debugger/analysis/totals.h"

#include <algorithm>
#include <tuple>

#include "debugger/analysis/view.h"

namespace inspector {

void Counter::make_room(GroupId last) {
  while (by_group_.size() <= last) by_group_.push_back({static_cast<GroupId>(by_group_.size())});
}

Totals Counter::all() const {
  Totals all;
  for (const Totals& row : by_group_) {
    all.live += row.live;
    all.unreachable += row.unreachable;
  }
  return all;
}

std::vector<Totals> Counter::groups() const {
  std::vector<Totals> rows = by_group_;
  std::erase_if(rows,
                [](const Totals& row) { return row.live.count + row.unreachable.count == 0; });
  return rows;
}

HeapTotals add_up_heap(View& view, std::span<const GroupId> group_of,
                       const TotalsOptions& options) {
  const Heap& heap = view.heap();
  const Reachability* reachability = options.counts_all_as_live ? nullptr : &view.reachability();
  Counter counter;
  // The other zones' blocks are in no group, so that they add to no retained size.
  FlatArray<GroupId> group_in_zone(options.zone ? group_of.size() : 0);
  for_each_size(heap, view.progress(), [&](BlockId block, std::uint64_t size) {
    if (options.zone) {
      const bool is_elsewhere = heap.block(block).zone != *options.zone;
      group_in_zone[block] = is_elsewhere ? kInNoGroup : group_of[block];
      if (is_elsewhere) return;
    }
    counter.add(group_of[block], size, reachability == nullptr || reachability->reachable(block));
  });
  if (options.zone) group_of = {group_in_zone.data(), group_in_zone.size()};

  std::vector<Totals> rows = counter.groups();
  const auto find_retained_bytes = [&] {
    std::vector<GroupId> groups;
    for (const Totals& row : rows) groups.push_back(row.group);
    const std::vector<Retained> retained = view.retained(group_of, groups);
    for (std::size_t i = 0; i < rows.size(); ++i) rows[i].retained = retained[i];
  };
  const bool is_by_retained = options.order == TotalsOrder::kRetainedBytes;
  if (is_by_retained) find_retained_bytes();
  const auto weight = [&](const Totals& row) {
    const std::uint64_t first = options.order == TotalsOrder::kCount ? row.live.count : 0;
    return std::tuple(row.retained ? row.retained->bytes : first, row.live.bytes,
                      row.unreachable.bytes);
  };
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const Totals& a, const Totals& b) { return weight(a) > weight(b); });
  const std::uint64_t group_count = rows.size();
  rows.resize(std::min(group_count, options.limit));
  if (options.wants_retained_bytes && !is_by_retained) find_retained_bytes();
  return {counter.all(), group_count, std::move(rows)};
}

}  // namespace inspector
