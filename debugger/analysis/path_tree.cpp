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
      heap_(view.heap()),
      names_(view.names()),
      block_count_(heap_.block_count()),
      first_chunk_(heap_.first_chunk()),
      group_of_(std::move(group_of)),
      has_arrival_(block_count_),
      arrivals_(block_count_),
      node_at_(block_count_) {}

void PathPlacer::tick(std::string_view phase, std::size_t done) {
  if (++ticks_ % kStepEvery == 0) view_.progress().step(phase, double(done) / block_count_);
}

FlatArray<std::uint32_t> PathPlacer::find_positions(const BlockSet& is_wanted) {
  BlockSet is_needed(block_count_);
  is_wanted.for_each([&](std::uint32_t position) {
    while (position != kNoPosition && is_needed.insert(position)) {
      tick("following paths", position);
      position = paths_.parent_position(position);
    }
  });
  FlatArray<std::uint32_t> positions;
  is_needed.copy_to(positions);
  return positions;
}

void PathPlacer::note_arrival(const Reference& slot) {
  Arrival& arrival = arrivals_[slot.to];
  if (arrival.slot != 0 || arrival.parent != slot.from) return;
  arrival.slot = static_cast<std::uint32_t>(slots_.size() + 1);
  if (const std::uint64_t kind = names_.slot_kind(slot).id) {
    const std::uint64_t about_holder =
        heap_.extent(slot.from).size() * 2 + (slot.from >= first_chunk_ ? 1 : 0);
    std::uint32_t& number = slot_numbers_[{kind, about_holder}];
    if (number == 0) number = arrival.slot;
    arrival.slot = number;
  }
  if (arrival.slot > slots_.size()) slots_.push_back({slot});
  ++slots_[arrival.slot - 1].uses;
}

void PathPlacer::find_arrivals(std::span<const std::uint32_t> positions) {
  const std::span<const BlockId> order = paths_.order();
  BlockSet newcomers(block_count_);
  BlockSet is_holder(block_count_);
  for (const std::uint32_t position : positions) {
    const std::uint32_t above = paths_.parent_position(position);
    if (above == kNoPosition || !has_arrival_.insert(position)) continue;
    arrivals_[order[position]] = {.slot = 0, .parent = order[above]};
    newcomers.insert(order[position]);
    is_holder.insert(order[above]);
  }
  FlatArray<BlockId> holders;
  is_holder.copy_to(holders);

  FlatArray<const Reference*> candidates;
  const auto note_arrivals = [&](std::span<const Reference> slots) {
    // Which slots lead to a newcomer cannot be predicted, so each is written, and kept if it does.
    candidates.resize(slots.size());
    std::size_t count = 0;
    for (const Reference& slot : slots) {
      candidates[count] = &slot;
      count += newcomers.contains(slot.to) ? 1 : 0;
    }
    for (std::size_t i = 0; i < count; ++i) {
      tick("reading paths", candidates[i]->from);
      if (i + kAhead < count) __builtin_prefetch(&arrivals_[candidates[i + kAhead]->to]);
      note_arrival(*candidates[i]);
    }
  };
  view_.graph().for_each_batch_of_references(holders, view_.progress(), "reading paths",
                                             note_arrivals);
  newcomers.for_each([&](BlockId block) {
    tick("naming blocks", block);
    if (arrivals_[block].slot == 0) {
      throw Error("a block changed while it was being read: is the program running?");
    }
    arrivals_[block].group = group_of_(block);
  });
}

void PathPlacer::prepare(std::span<const std::vector<BlockId>> lists) {
  BlockSet is_wanted(block_count_);  // By position.
  for (const std::vector<BlockId>& wanted : lists) {
    for (const BlockId block : wanted) is_wanted.insert(paths_.position(block));
  }
  find_arrivals(find_positions(is_wanted));
}

void PathPlacer::place(std::span<const BlockId> wanted, const PathSteps& steps,
                       const std::function<void(BlockId, NodeId)>& visit) {
  BlockSet is_wanted(block_count_);  // By position.
  for (const BlockId block : wanted) is_wanted.insert(paths_.position(block));
  const FlatArray<std::uint32_t> positions = find_positions(is_wanted);
  find_arrivals(positions);

  PairMap<NodeId> taken;  // Each is one more than the node's id.
  const auto step_to = [&](Arrival arrival, std::uint32_t parent) {
    const NodeId above = node_at_[parent];
    const Slot& slot = slots_[arrival.slot - 1];
    const bool is_from_wanted = is_wanted.contains(parent);
    const auto take = [&] {
      return steps.from_block(above, {slot.first, arrival.group, is_from_wanted});
    };
    if (slot.uses == 1) return take();
    NodeId& known = taken[{std::uint64_t{above} << 32 | arrival.slot,
                           std::uint64_t{arrival.group} * 2 + (is_from_wanted ? 1 : 0)}];
    if (known == 0) known = take() + 1;
    return known - 1;
  };
  const std::span<const BlockId> order = paths_.order();
  for (std::size_t i = 0; i < positions.size(); ++i) {
    tick("merging paths", i);
    if (i + kAhead < positions.size()) __builtin_prefetch(&arrivals_[order[positions[i + kAhead]]]);
    const std::uint32_t position = positions[i];
    const std::uint32_t parent = paths_.parent_position(position);
    const NodeId node = node_at_[position] = parent == kNoPosition
                                                 ? steps.from_root(*paths_.root_at(position))
                                                 : step_to(arrivals_[order[position]], parent);
    if (is_wanted.contains(position)) visit(order[position], node);
  }
}

}  // namespace inspector
