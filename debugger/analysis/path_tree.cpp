#include "debugger/analysis/path_tree.h"

#include <utility>

namespace inspector {
namespace {

using NodeId = GroupTree::NodeId;
constexpr std::size_t kStepEvery = 4096;
// How many blocks before its turn an entry is fetched into the cache.
constexpr std::size_t kAhead = 24;

}  // namespace

PathPlacer::PathPlacer(View& view, std::function<GroupId(BlockId)> group_of)
    : view_(view),
      paths_(view.holders()),
      block_count_(view.heap().block_count()),
      group_of_(std::move(group_of)),
      has_arrival_(block_count_),
      arrivals_(block_count_),
      node_of_(block_count_) {}

void PathPlacer::tick(std::string_view phase, std::size_t done) {
  if (++ticks_ % kStepEvery == 0) view_.progress().step(phase, double(done) / block_count_);
}

FlatArray<PathPlacer::Link> PathPlacer::find_links(std::span<const BlockId> wanted) {
  BlockSet needed(block_count_);
  for (const BlockId block : wanted) needed.insert(block);
  FlatArray<Link> links;
  const std::span<const BlockId> order = paths_.order();
  for (std::size_t i = order.size(); i-- > 0;) {
    tick("following paths", order.size() - i);
    if (i >= kAhead && needed.contains(order[i - kAhead]))
      paths_.prefetch_parent(order[i - kAhead]);
    if (!needed.contains(order[i])) continue;
    const BlockId parent = paths_.parent(order[i]);
    links.push_back({order[i], parent});
    if (parent != kNoBlock) needed.insert(parent);
  }
  return links;
}

void PathPlacer::note_arrivals(std::vector<Reference>& slots) {
  for (const Reference& slot : slots) {
    std::uint32_t& number = arrivals_[slot.to].slot;
    if (paths_.parent(slot.to) != slot.from || number != 0) continue;
    number = static_cast<std::uint32_t>(slots_.size() + 1);
    if (const std::uint64_t kind = view_.names().slot_kind(slot).id) {
      const std::uint64_t about_holder = view_.heap().extent(slot.from).size() * 2 +
                                         (slot.from >= view_.heap().first_chunk() ? 1 : 0);
      number = slot_numbers_.try_emplace({kind, about_holder}, number).first->second;
    }
    if (number > slots_.size()) slots_.push_back({slot});
    ++slots_[number - 1].uses;
  }
  slots.clear();
}

void PathPlacer::find_arrivals(const FlatArray<Link>& links) {
  BlockSet newcomers(block_count_);
  BlockSet holders(block_count_);
  for (const auto [block, parent] : links) {
    if (parent == kNoBlock || has_arrival_.contains(block)) continue;
    newcomers.insert(block);
    holders.insert(parent);
  }
  // A holder's slots are read all at once, since one at a time would be quadratic in a wide array.
  std::vector<Reference> pending;
  holders.for_each([&](BlockId holder) {
    for (const Reference& slot : view_.graph().references_from(holder)) {
      tick("reading paths", holder);
      if (!newcomers.contains(slot.to)) continue;
      paths_.prefetch_parent(slot.to);
      __builtin_prefetch(&arrivals_[slot.to]);
      pending.push_back(slot);
      if (pending.size() == 4 * kAhead) note_arrivals(pending);
    }
  });
  note_arrivals(pending);
  newcomers.for_each([&](BlockId block) {
    tick("naming blocks", block);
    if (arrivals_[block].slot == 0) {
      throw Error("a block changed while it was being read: is the program running?");
    }
    arrivals_[block].group = group_of_(block);
    has_arrival_.insert(block);
  });
}

void PathPlacer::place(std::span<const BlockId> wanted, const PathSteps& steps,
                       const std::function<void(BlockId, NodeId)>& visit) {
  const FlatArray<Link> links = find_links(wanted);
  find_arrivals(links);
  BlockSet is_wanted(block_count_);
  for (const BlockId block : wanted) is_wanted.insert(block);

  std::unordered_map<Key, NodeId, HashKey> taken;
  const auto step_to = [&](Link link) {
    const std::uint32_t number = arrivals_[link.block].slot;
    const GroupId group = arrivals_[link.block].group;
    const NodeId above = node_of_[link.parent];
    const Slot& slot = slots_[number - 1];
    const bool is_from_wanted = is_wanted.contains(link.parent);
    const auto take = [&] { return steps.from_block(above, {slot.first, group, is_from_wanted}); };
    if (slot.uses == 1) return take();
    const auto [known, is_new] = taken.try_emplace(
        {std::uint64_t{above} << 32 | number, std::uint64_t{group} * 2 + (is_from_wanted ? 1 : 0)});
    if (is_new) known->second = take();
    return known->second;
  };
  for (std::size_t i = links.size(); i-- > 0;) {
    tick("merging paths", links.size() - i);
    if (i >= kAhead && links[i - kAhead].parent != kNoBlock) {
      __builtin_prefetch(&arrivals_[links[i - kAhead].block]);
      __builtin_prefetch(&node_of_[links[i - kAhead].block]);
      __builtin_prefetch(&node_of_[links[i - kAhead].parent]);
    }
    const Link link = links[i];
    const NodeId node = node_of_[link.block] =
        link.parent == kNoBlock ? steps.from_root(*paths_.root_of(link.block)) : step_to(link);
    if (is_wanted.contains(link.block)) visit(link.block, node);
  }
}

}  // namespace inspector
