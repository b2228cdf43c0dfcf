#include "debugger/analysis/census.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "debugger/analysis/labels.h"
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

// Groups that get the same label make one row.
template <typename Label>
std::vector<CensusRow> rows_of(const Counter& counter, Label label) {
  std::vector<CensusRow> rows;
  std::map<std::string, std::size_t> place_of;
  for (const Totals& totals : counter.groups()) {
    CensusRow row = {.amount = totals.live, .example = totals.example};
    label(row, totals.group);
    const auto [place, is_new] = place_of.try_emplace(row.label, rows.size());
    if (is_new) {
      rows.push_back(std::move(row));
    } else {
      rows[place->second].amount += row.amount;
    }
  }
  std::sort(rows.begin(), rows.end(), [](const CensusRow& a, const CensusRow& b) {
    return std::tie(b.amount.bytes, a.label) < std::tie(a.amount.bytes, b.label);
  });
  return rows;
}

}  // namespace

Census take_census(View& asked, std::span<const BlockId> blocks) {
  View& view = asked.for_holders();
  Names& names = view.names();
  BlockGroups groups(view.session());
  GroupTree tree(kMaxDepth);
  const auto from_root = [&](const Root& root) {
    const GroupTree::NodeId top = tree.child(GroupTree::kTop, 0, groups.of_root(root));
    return tree.child(top, 0, groups.of_block(root.block));
  };
  const auto from_block = [&](GroupTree::NodeId above, const Reference& reference) {
    const GroupId link = groups.named(lasting_title(view, reference));
    return tree.child(above, link, groups.of_block(reference.to));
  };
  const FlatArray<GroupTree::NodeId> node_of = place_paths(view, blocks, {from_root, from_block});

  Counter types;
  Counter sites;
  Counter paths;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (i % 4096 == 0) view.progress().step("counting blocks", double(i) / double(blocks.size()));
    const BlockId block = blocks[i];
    const std::uint64_t size = view.heap().extent(block).size();
    types.add(groups.of_block(block), block, size);
    paths.add(node_of[block], block, size);
    if (const SiteId site = names.site_of(block); site != kNoSite) sites.add(site, block, size);
  }
  return {
      types.all().live,
      rows_of(types, [&](CensusRow& row, GroupId id) { row.label = groups.name(id); }),
      rows_of(sites, [&](CensusRow& row, SiteId id) { label_site(row, names.site(id)); }),
      rows_of(paths, [&](CensusRow& row, auto id) { row.label = describe_way(tree, groups, id); })};
}

Census take_census(View& view, const std::optional<std::string>& zone) {
  if (!zone) return take_census(view, view.reachability().order());
  const Heap& heap = view.heap();
  FlatArray<BlockId> in_zone;
  for (const BlockId block : view.reachability().order()) {
    if (heap.zones().at(heap.block(block).zone).name == *zone) in_zone.push_back(block);
  }
  return take_census(view, in_zone);
}

}  // namespace inspector
