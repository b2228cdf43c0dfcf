// A maximum flow from the block back to the root slots, with one unit through each slot, by
// Dinitz's algorithm. The slots that the last, failed search cannot cross are a smallest cut.
#include "debugger/graph/cut.h"

#include "debugger/graph/block_set.h"

namespace inspector {
namespace {

class Flow {
 public:
  Flow(const Graph& graph, BlockId source, Progress& progress)
      : referrers_(graph.reverse(progress)),
        progress_(progress),
        source_(source),
        nodes_(graph.block_count()),
        carries_(referrers_.neighbours.size()),
        has_return_(referrers_.neighbours.size()),
        returns_(1) {
    for (const Root& root : graph.roots()) ++nodes_[root.block].free_roots;
    while (number_levels()) push_units();
  }

  // The blocks on the target's side of the cut.
  const FlatArray<BlockId>& near_side() const { return queue_; }
  bool is_near(BlockId block) const { return nodes_[block].level != 0; }

 private:
  struct Node {
    std::uint32_t level;  // From 1; 0 if this round has not reached it.
    std::uint32_t free_roots;
    EdgeIndex next_edge;
    std::uint32_t next_return;
    std::uint32_t first_return;
  };
  // A way to take back the unit in an edge. They are listed by the block that the unit flows into.
  struct Return {
    EdgeIndex edge;
    BlockId to;
    std::uint32_t next;  // 0 ends the list.
  };
  struct Step {
    BlockId from;
    EdgeIndex edge;
  };

  void tick() {
    if (++ticks_ % (1 << 16) == 0) progress_.step("cutting", double(queue_.size()) / nodes_.size());
  }

  // Numbers the blocks by their distance from the source, along edges that can still take a unit.
  // Returns whether it reached a root slot that carries none yet.
  bool number_levels() {
    for (const BlockId block : queue_) nodes_[block].level = 0;
    queue_.clear();
    bool found = false;
    const auto reach = [&](BlockId block, std::uint32_t level) {
      Node& node = nodes_[block];
      if (node.level != 0) return;
      node = {level, node.free_roots, referrers_.starts[block], node.first_return,
              node.first_return};
      found |= node.free_roots != 0;
      queue_.push_back(block);
    };
    reach(source_, 1);
    for (std::size_t head = 0; head < queue_.size(); ++head) {
      tick();
      const BlockId block = queue_[head];
      const std::uint32_t level = nodes_[block].level + 1;
      for (EdgeIndex edge = referrers_.starts[block]; edge < referrers_.starts[block + 1]; ++edge) {
        if (!carries_.contains(edge)) reach(referrers_.neighbours[edge], level);
      }
      for (std::uint32_t i = nodes_[block].first_return; i != 0; i = returns_[i].next) {
        if (carries_.contains(returns_[i].edge)) reach(returns_[i].to, level);
      }
    }
    return found;
  }

  // Takes the block's next untried way to the level above; kNoBlock if none is left.
  BlockId go_on(BlockId block, EdgeIndex& edge) {
    Node& node = nodes_[block];
    while (node.next_edge < referrers_.starts[block + 1]) {
      edge = node.next_edge++;
      const BlockId next = referrers_.neighbours[edge];
      if (!carries_.contains(edge) && nodes_[next].level == node.level + 1) return next;
    }
    while (node.next_return != 0) {
      const Return way = returns_[node.next_return];
      node.next_return = way.next;
      edge = way.edge;
      if (carries_.contains(edge) && nodes_[way.to].level == node.level + 1) return way.to;
    }
    return kNoBlock;
  }

  void push_units() {
    FlatArray<Step> trail;
    for (BlockId block = source_;;) {
      tick();
      EdgeIndex edge = 0;
      if (nodes_[block].free_roots != 0) {
        --nodes_[block].free_roots;
        for (const Step& step : trail) flip(step);
        trail.clear();
        block = source_;
      } else if (const BlockId next = go_on(block, edge); next != kNoBlock) {
        trail.push_back({block, edge});
        block = next;
      } else if (trail.empty()) {
        return;
      } else {
        block = trail.back().from;
        trail.pop_back();
      }
    }
  }

  void flip(Step step) {
    if (!carries_.insert(step.edge)) {
      carries_.erase(step.edge);
    } else if (has_return_.insert(step.edge)) {
      Node& into = nodes_[referrers_.neighbours[step.edge]];
      returns_.push_back({step.edge, step.from, into.first_return});
      into.first_return = static_cast<std::uint32_t>(returns_.size() - 1);
    }
  }

  const Adjacency& referrers_;
  Progress& progress_;
  const BlockId source_;
  FlatArray<Node> nodes_;
  BlockSet carries_;  // This set and the next hold edges, not blocks.
  BlockSet has_return_;
  FlatArray<Return> returns_;
  FlatArray<BlockId> queue_;
  std::uint64_t ticks_ = 0;
};

}  // namespace

Cut minimal_cut(const Graph& graph, BlockId target, Progress& progress) {
  const Flow flow(graph, target, progress);
  Cut cut;
  for (const Root& root : graph.roots()) {
    if (flow.is_near(root.block)) cut.roots.push_back(root);
  }
  BlockSet listed(graph.block_count());
  for (const BlockId block : flow.near_side()) {
    for (const BlockId referrer : graph.reverse(progress).of(block)) {
      if (flow.is_near(referrer) || !listed.insert(referrer)) continue;
      progress.step("cutting", 1);
      for (const Reference& slot : graph.references_from(referrer)) {
        if (flow.is_near(slot.to)) cut.references.push_back(slot);
      }
    }
  }
  return cut;
}

}  // namespace inspector
