#include "debugger/analysis/census.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "debugger/analysis/labels.h"
#include "debugger/analysis/owned_malloc.h"
#include "debugger/analysis/path_tree.h"
#include "debugger/support/format.h"

namespace inspector {
namespace {

constexpr std::uint32_t kMaxDepth = 12;

// Empty where the slot differs from run to run: in an array, or inside a container.
std::string lasting_title(View& view, const Reference& reference) {
  constexpr std::uint64_t kLargestLikelyStruct = 256;
  if (reference.kind == ReferenceKind::kAssociation) return " association";
  const SlotLabel slot = {.offset = reference.offset,
                          .name = view.names().slot(reference.from, reference.offset)};
  if (slot.name.container_detail ||
      (slot.name.field.empty() &&
       view.heap().extent(reference.from).size() > kLargestLikelyStruct)) {
    return "";
  }
  const std::string title = without_indexes(slot.title());
  return title.starts_with("[]") ? title.substr(2) : title;
}

std::string describe_way(const GroupTree& tree, const BlockGroups& groups, GroupTree::NodeId id) {
  std::string text;
  for (; id != GroupTree::kTop; id = tree.nodes()[id].parent) {
    const GroupTree::Node& node = tree.nodes()[id];
    text.insert(0, groups.name(node.group));
    if (node.parent != GroupTree::kTop) text.insert(0, groups.name(node.link) + " > ");
  }
  return text;
}

void label_site(CensusRow& row, const std::vector<SourceLocation>& calls) {
  row.label = describe_site(calls);
  if (!calls.empty()) row.stem = calls[0].function;
  if (calls.size() > 1) row.stem += ' ' + calls[1].function;
}

// A Counter that also adds up the malloc memory that the blocks own.
struct OwnerCounter {
  Counter blocks;
  std::map<GroupId, std::uint64_t> malloc_bytes;

  void add(GroupId group, std::uint64_t size, std::uint64_t owned) {
    blocks.add(group, size);
    if (owned != 0) malloc_bytes[group] += owned;
  }
};

// Groups that get the same label make one row.
template <typename Label>
std::vector<CensusRow> rows_of(OwnerCounter& tally, Label label) {
  std::vector<CensusRow> rows;
  std::map<std::string, std::size_t> place_of;
  for (const Totals& totals : tally.blocks.groups()) {
    CensusRow row = {.amount = totals.live, .malloc_bytes = tally.malloc_bytes[totals.group]};
    label(row, totals.group);
    const auto [place, is_new] = place_of.try_emplace(row.label, rows.size());
    if (is_new) {
      rows.push_back(std::move(row));
    } else {
      rows[place->second].amount += row.amount;
      rows[place->second].malloc_bytes += row.malloc_bytes;
    }
  }
  std::sort(rows.begin(), rows.end(), [](const CensusRow& a, const CensusRow& b) {
    return std::tie(b.amount.bytes, a.label) < std::tie(a.amount.bytes, b.label);
  });
  return rows;
}

}  // namespace

Census take_census(View& asked, std::span<const BlockId> blocks, const OwnedMalloc* owned) {
  View& view = asked.for_holders();
  Names& names = view.names();
  BlockGroups groups(view.session());
  GroupTree tree(kMaxDepth);
  const auto from_root = [&](const Root& root) {
    const GroupTree::NodeId top = tree.child(GroupTree::kTop, 0, groups.of_root(root));
    return tree.child(top, 0, groups.of_block(root.block));
  };
  const auto from_block = [&](GroupTree::NodeId above, const PathStep& step) {
    return tree.child(above, groups.named(lasting_title(view, step.slot)), step.group);
  };
  BlockSet counted(view.heap().block_count());
  for (const BlockId block : blocks) counted.insert(block);
  // Blocks are far quicker to look up in the order of their addresses than in the given one.
  const auto for_each_counted = [&](auto visit) {
    for_each_size(view.heap(), view.progress(), [&](BlockId block, std::uint64_t size) {
      if (counted.contains(block))
        visit(block, size, owned != nullptr ? owned->by_block[block] : 0);
    });
  };
  OwnerCounter types;
  OwnerCounter sites;
  std::uint64_t all_owned = 0;
  view.holders([&] {
    for_each_counted([&](BlockId block, std::uint64_t size, std::uint64_t extra) {
      all_owned += extra;
      types.add(groups.of_block(block), size, extra);
      if (const SiteId site = names.site_of(block); site != kNoSite) sites.add(site, size, extra);
    });
  });

  FlatArray<GroupTree::NodeId> node_of(view.heap().block_count());
  PathPlacer(view, [&](BlockId block) {
    return groups.of_block(block);
  }).place(blocks, {from_root, from_block}, [&](BlockId block, GroupTree::NodeId node) {
    node_of[block] = node;
  });
  OwnerCounter paths;
  for_each_counted([&](BlockId block, std::uint64_t size, std::uint64_t extra) {
    paths.add(node_of[block], size, extra);
  });
  std::vector<BlockId> first_at(tree.nodes().size());
  for (std::size_t i = blocks.size(); i-- > 0;) first_at[node_of[blocks[i]]] = blocks[i];
  const auto label_path = [&](CensusRow& row, GroupTree::NodeId id) {
    row.label = describe_way(tree, groups, id);
    row.example = first_at[id];
  };
  return {types.blocks.all().live, all_owned,
          rows_of(types, [&](CensusRow& row, GroupId id) { row.label = groups.name(id); }),
          rows_of(sites, [&](CensusRow& row, SiteId id) { label_site(row, names.site(id)); }),
          rows_of(paths, label_path)};
}

Census take_census(View& view, const std::optional<std::string>& zone, const OwnedMalloc* owned) {
  if (!zone) return take_census(view, view.reachability().order(), owned);
  const Heap& heap = view.heap();
  FlatArray<BlockId> in_zone;
  for (const BlockId block : view.reachability().order()) {
    if (heap.zones().at(heap.block(block).zone).name == *zone) in_zone.push_back(block);
  }
  return take_census(view, in_zone, owned);
}

}  // namespace inspector
