#include "debugger/analysis/overview.h"

#include <algorithm>
#include <utility>

#include "debugger/analysis/view.h"

namespace inspector {
namespace {

void explain_type(View& view, std::vector<Branch> paths, Overview::Type& type) {
  constexpr std::uint64_t kMostBranches = 16;
  constexpr std::size_t kSamples = 3;
  type.paths = std::move(paths);
  type.paths_omitted = choose_branches(type.paths, kMostBranches);
  // One from each of the places where most of them are.
  std::vector<const Branch*> places;
  for (const Branch& branch : type.paths) {
    if (branch.here != 0) places.push_back(&branch);
  }
  std::ranges::stable_sort(places, std::greater(), &Branch::here);
  places.resize(std::min(places.size(), kSamples));
  for (const Branch* place : places) {
    const Path path = view.best_path(view.heap().find(place->example));
    type.samples.push_back(explain_path(view, path, {.max_hops = kDefaultMaxLines}));
  }
}

void explain_first_types(View& view, const FlatArray<GroupId>& group_of, BlockGroups& groups,
                         std::vector<Overview::Type>& types) {
  const std::size_t most = view.heap().block_count() <= kSmallHeapBlocks ? 100 : 20;
  std::vector<std::vector<BlockId>> members(std::min(most, types.size()));
  std::vector<std::vector<BlockId>*> members_of;  // By group.
  for (std::size_t i = 0; i < members.size(); ++i) {
    const GroupId group = groups.named(types[i].name);
    if (group >= members_of.size()) members_of.resize(std::size_t{group} + 1);
    members_of[group] = &members[i];
    members[i].reserve(types[i].amount.count);
  }
  const Reachability& live = view.reachability();
  for (BlockId block = 0; block < group_of.size(); ++block) {
    const GroupId group = group_of[block];
    if (group >= members_of.size() || members_of[group] == nullptr) continue;
    if (live.reachable(block)) members_of[group]->push_back(block);
  }
  PathMerger merger(view);
  merger.prepare(members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    explain_type(view, merger.merge(members[i]), types[i]);
  }
}

}  // namespace

Overview take_overview(View& view) {
  Overview overview;
  BlockGroups groups(view.session());
  FlatArray<GroupId> group_of(view.heap().block_count());
  HeapTotals totals;
  // Only the retention tree needs the dominators, so all of this is done while they are found.
  view.for_sizes().ranked_dominators([&] {
    if (view.session().has_target()) overview.memory = take_memory_account(view.session());
    const Reachability& live = view.reachability();
    for_each_size(view.heap(), view.progress(), [&](BlockId block, std::uint64_t /*size*/) {
      if (live.reachable(block)) group_of[block] = groups.of_block(block);
    });
    totals = add_up_heap(view, group_of, {.order = TotalsOrder::kRetainedBytes});
  });
  overview.reachable = totals.all.live;
  view.for_holders().holders([&] { overview.tree = retention_tree(view); });
  for (const Totals& row : totals.largest) {
    if (row.live.count == 0) continue;
    overview.types.push_back({groups.name(row.group), row.live, *row.retained});
  }
  std::sort(overview.types.begin(), overview.types.end(), [](const auto& a, const auto& b) {
    return std::pair(b.retained.all_bytes(), a.name) < std::pair(a.retained.all_bytes(), b.name);
  });
  explain_first_types(view, group_of, groups, overview.types);
  return overview;
}

}  // namespace inspector
