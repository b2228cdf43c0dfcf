#include "debugger/analysis/overview.h"

#include <algorithm>
#include <utility>

#include "debugger/analysis/view.h"

namespace inspector {

Overview take_overview(View& view) {
  BlockGroups groups(view.session());
  FlatArray<GroupId> group_of(view.heap().block_count());
  for_each_size(view.heap(), view.progress(), [&](BlockId block, std::uint64_t /*size*/) {
    if (view.reachability().reachable(block)) group_of[block] = groups.of_block(block);
  });
  const HeapTotals totals = add_up_heap(view, group_of, {.order = TotalsOrder::kRetainedBytes});
  Overview overview = {.reachable = totals.all.live, .tree = retention_tree(view)};
  for (const Totals& row : totals.largest) {
    if (row.live.count == 0) continue;
    overview.types.push_back({groups.name(row.group), row.live, *row.retained});
  }
  std::sort(overview.types.begin(), overview.types.end(), [](const auto& a, const auto& b) {
    return std::pair(b.retained.all_bytes(), a.name) < std::pair(a.retained.all_bytes(), b.name);
  });
  return overview;
}

}  // namespace inspector
