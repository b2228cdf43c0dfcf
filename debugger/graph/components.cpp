#include "debugger/graph/components.h"

#include <algorithm>

namespace inspector {
namespace {

constexpr std::size_t kStepsBetweenChecks = 1 << 16;

}  // namespace

Components::Components(const Adjacency& edges, BlockSet left_out, Progress& progress)
    : edges_(edges),
      progress_(progress),
      closed_(std::move(left_out)),
      lowest_(edges.block_count()),
      in_company_(edges.block_count()) {}

void Components::explore(BlockId start) {
  if (closed_.contains(start)) return;
  for (open(start); !calls_.empty();) {
    if (++steps_ % kStepsBetweenChecks == 0) {
      progress_.step("finding cycles", double(opened_) / edges_.block_count());
    }
    Call& call = calls_.back();
    const std::span<const BlockId> targets = edges_.of(call.block);
    if (call.next_edge == targets.size()) {
      if (lowest_[call.block] == call.number) close_component_of(call.block);
      calls_.pop_back();
      continue;
    }
    // An edge to a new block is looked at again once that block has been explored.
    const BlockId target = targets[call.next_edge];
    if (closed_.contains(target)) {
      ++call.next_edge;
    } else if (lowest_[target] == 0) {
      open(target);
    } else {
      lowest_[call.block] = std::min(lowest_[call.block], lowest_[target]);
      ++call.next_edge;
    }
  }
}

void Components::open(BlockId block) {
  lowest_[block] = ++opened_;
  open_.push_back(block);
  calls_.push_back({block, opened_, 0});
}

void Components::close_component_of(BlockId first) {
  const bool is_alone = open_.back() == first;
  for (BlockId block = kNoBlock; block != first; open_.pop_back()) {
    block = open_.back();
    closed_.insert(block);
    lowest_[block] = lowest_[first];
    if (!is_alone) in_company_.insert(block);
  }
}

}  // namespace inspector
