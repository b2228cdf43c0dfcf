#include "debugger/audit/census.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "debugger/render/block_groups.h"
#include "debugger/render/labels.h"

namespace inspector::audit {
namespace {

// Gives each block a node for the way that it is held, naming only the blocks on the ways asked
// for.
class HoldingPaths {
 public:
  HoldingPaths(const LastingPaths& holders, Names& names, BlockGroups& groups)
      : holders_(holders),
        names_(names),
        groups_(groups),
        node_of_(holders.graph().block_count()) {}

  GroupTree::NodeId node_of(BlockId block, Progress& progress) {
    for (BlockId above = block; above != kNoBlock && node_of_[above] == GroupTree::kTop;
         above = holders_.parent(above)) {
      pending_.push_back(above);
    }
    for (; !pending_.empty(); pending_.pop_back()) {
      if (pending_.size() % 4096 == 0) progress.step("following paths", 0);
      const BlockId next = pending_.back();
      if (const Root* root = holders_.root_of(next)) {
        const auto top = tree_.child(GroupTree::kTop, 0, groups_.of_root(*root));
        node_of_[next] = tree_.child(top, 0, groups_.of_block(next));
      } else {
        place_children(holders_.parent(next));
      }
    }
    return node_of_[block];
  }

  std::string label(GroupTree::NodeId id) const {
    std::string text;
    for (; id != GroupTree::kTop; id = tree_.nodes()[id].parent) {
      const GroupTree::Node& node = tree_.nodes()[id];
      text.insert(0, groups_.name(node.group));
      if (node.parent != GroupTree::kTop) text.insert(0, groups_.name(node.link) + " > ");
    }
    return text;
  }

 private:
  // All at once: finding one child's slot at a time would be quadratic in a wide array.
  void place_children(BlockId parent) {
    for (const Reference& reference : holders_.graph().references_from(parent)) {
      const BlockId child = reference.to;
      if (node_of_[child] != GroupTree::kTop || holders_.parent(child) != parent) continue;
      node_of_[child] = tree_.child(node_of_[parent], link(reference), groups_.of_block(child));
    }
  }

  // Empty where the slot differs from run to run: in an array, or inside a container.
  GroupId link(const Reference& reference) {
    constexpr std::uint64_t kLargestLikelyStruct = 256;
    if (reference.kind == ReferenceKind::kAssociation) return groups_.named(" association");
    const SlotLabel slot = {.offset = reference.offset,
                            .name = names_.slot(reference.from, reference.offset)};
    if (slot.name.container_detail) return 0;
    if (slot.name.field.empty() &&
        holders_.graph().heap().block(reference.from).size > kLargestLikelyStruct) {
      return 0;
    }
    std::string title = without_indexes(slot.title());
    if (title.starts_with("[]")) title.erase(0, 2);
    return groups_.named(title);
  }

  static constexpr std::uint32_t kMaxDepth = 12;

  const LastingPaths& holders_;
  Names& names_;
  BlockGroups& groups_;
  GroupTree tree_{kMaxDepth};
  FlatArray<GroupTree::NodeId> node_of_;  // kTop until it is placed.
  FlatArray<BlockId> pending_;
};

void label_site(Tally& tally, const std::vector<SourceLocation>& calls) {
  tally.label = describe_site(calls);
  if (!calls.empty()) tally.stem = calls[0].function;
  if (calls.size() > 1) tally.stem += ' ' + calls[1].function;
}

// Tallies by dense ids, to be labelled once all are counted.
class Counter {
 public:
  void add(std::uint32_t id, BlockId block, std::uint64_t size) {
    if (id >= slots_.size()) slots_.resize(id + 1);
    Slot& slot = slots_[id];
    if (slot.amount.count == 0) slot.example = block;
    slot.amount += {1, size};
  }

  template <typename Label>
  std::vector<Tally> tallies(Label label) const {
    std::vector<Tally> list;
    std::map<std::string, std::size_t> place_of;
    for (std::uint32_t id = 0; id < slots_.size(); ++id) {
      if (slots_[id].amount.count == 0) continue;
      Tally tally = {.amount = slots_[id].amount, .example = slots_[id].example};
      label(tally, id);
      const auto [place, is_new] = place_of.try_emplace(tally.label, list.size());
      if (is_new) {
        list.push_back(std::move(tally));
      } else {
        list[place->second].amount += tally.amount;
      }
    }
    std::sort(list.begin(), list.end(), [](const Tally& a, const Tally& b) {
      return std::tie(b.amount.bytes, a.label) < std::tie(a.amount.bytes, b.label);
    });
    return list;
  }

 private:
  struct Slot {
    Amount amount;
    BlockId example = kNoBlock;
  };
  std::vector<Slot> slots_;
};

}  // namespace

Census take_census(const LastingPaths& holders, std::span<const BlockId> blocks, Names& names,
                   Progress& progress) {
  const Heap& heap = holders.graph().heap();
  BlockGroups groups(heap, names);
  HoldingPaths holding(holders, names, groups);
  Census census;
  Counter types;
  Counter sites;
  Counter paths;
  for (const BlockId block : blocks) {
    if (census.total.count % 4096 == 0) {
      progress.step("counting blocks", double(census.total.count) / double(blocks.size()));
    }
    const std::uint64_t size = heap.extent(block).size();
    census.total += {1, size};
    types.add(groups.of_block(block), block, size);
    paths.add(holding.node_of(block, progress), block, size);
    if (const SiteId site = names.site_of(block); site != kNoSite) sites.add(site, block, size);
  }
  census.types = types.tallies([&](Tally& tally, GroupId id) { tally.label = groups.name(id); });
  census.sites = sites.tallies([&](Tally& tally, SiteId id) { label_site(tally, names.site(id)); });
  census.paths = paths.tallies([&](Tally& tally, auto id) { tally.label = holding.label(id); });
  return census;
}

}  // namespace inspector::audit
