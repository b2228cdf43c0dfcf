#include "debugger/audit/overview.h"

#include <algorithm>
#include <tuple>

#include "debugger/render/block_groups.h"

namespace inspector::audit {

Overview take_overview(const Graph& graph, Names& names, Progress& progress) {
  const Heap& heap = graph.heap();
  const Dominators dominators(graph, progress);
  Overview overview = {.tree = retention_tree(graph, dominators, names, progress)};

  BlockGroups groups(heap, names);
  FlatArray<GroupId> group_of(heap.block_count());
  std::vector<Amount> amounts(1);
  for (BlockId block = 0; block < heap.block_count(); ++block) {
    if (block % 16384 == 0) progress.step("adding up types", double(block) / heap.block_count());
    if (!dominators.reachable(block)) continue;
    const GroupId group = group_of[block] = groups.of_block(block);
    if (group >= amounts.size()) amounts.resize(group + 1);
    const std::uint64_t size = heap.extent(block).size();
    amounts[group] += {1, size};
    overview.reachable += {1, size};
  }
  const auto retained = dominators.retained_by_group(group_of, amounts.size());
  for (GroupId group = 0; group < amounts.size(); ++group) {
    if (amounts[group].count == 0) continue;
    overview.types.push_back({groups.name(group), amounts[group], retained[group]});
  }
  std::sort(overview.types.begin(), overview.types.end(), [](const TypeRow& a, const TypeRow& b) {
    return std::tie(b.retained_bytes, a.name) < std::tie(a.retained_bytes, b.name);
  });
  return overview;
}

}  // namespace inspector::audit
