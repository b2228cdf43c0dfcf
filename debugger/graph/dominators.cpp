// Semi-NCA (Georgiadis, 2005): semidominators as in Lengauer and Tarjan's algorithm, then each
// dominator as the nearest common ancestor of a block's parent and its semidominator.
#include "debugger/graph/dominators.h"

#include <algorithm>
#include <cmath>

#include "debugger/graph/block_set.h"
#include "debugger/support/parallel.h"

namespace inspector {
namespace {

using Place = std::uint32_t;
constexpr std::size_t kStepEvery = 1 << 16;

// A depth-first walk cannot fetch ahead, so it waits for every cache miss. With a block's few
// neighbours in one record there is one miss for a block, where rows and their starts cost two.
class PackedRows {
 public:
  explicit PackedRows(const Adjacency& edges) : edges_(edges), rows_(edges.block_count()) {
    for (BlockId block = 0; block < edges.block_count(); ++block) {
      const std::span<const BlockId> row = edges.of(block);
      rows_[block].count = static_cast<std::uint32_t>(row.size());
      for (std::size_t i = 0; i < std::min(row.size(), kInPlace); ++i) rows_[block].few[i] = row[i];
    }
  }

  void prefetch(BlockId block) const { __builtin_prefetch(&rows_[block]); }
  std::span<const BlockId> of(BlockId block) const {
    const Row& row = rows_[block];
    return row.count <= kInPlace ? std::span(row.few, row.count) : edges_.of(block);
  }

 private:
  static constexpr std::size_t kInPlace = 3;
  struct Row {
    std::uint32_t count;
    BlockId few[kInPlace];
  };

  const Adjacency& edges_;
  FlatArray<Row> rows_;
};

// Of the roots of one rank that may be stale, a root is redundant if another leads to its block:
// the program is likelier to hold the structure by that other. `reached` has the blocks of better
// ranks.
void mark_redundant_roots(const Graph& graph, const BlockSet& reached, RootRank rank,
                          std::span<RootRank> ranks, Progress& progress) {
  FlatArray<BlockId> pending;
  std::size_t steps = 0;
  const auto keep_if_new = [&](std::size_t index, BlockSet& seen) {
    if (ranks[index] != rank) return;
    const auto is_new = [&](BlockId block) {
      return !reached.contains(block) && seen.insert(block);
    };
    if (!is_new(graph.roots()[index].block)) {
      ranks[index] = RootRank::kRedundant;
      return;
    }
    for (pending.push_back(graph.roots()[index].block); !pending.empty();) {
      if (++steps % kStepEvery == 0) progress.step("judging roots", 0);
      const BlockId block = pending.back();
      pending.pop_back();
      for (const BlockId child : graph.forward().of(block)) {
        if (is_new(child)) pending.push_back(child);
      }
    }
  };
  // Each pass drops the roots that one before them reaches. A thread's roots are listed from its
  // registers to its outermost frame, so of two roots in one cycle the outer one stays.
  BlockSet backwards(graph.block_count());
  for (std::size_t index = ranks.size(); index-- > 0;) keep_if_new(index, backwards);
  BlockSet forwards(graph.block_count());
  for (std::size_t index = 0; index < ranks.size(); ++index) keep_if_new(index, forwards);
}

// The reachable blocks, numbered depth first, one rank after another.
class Walk {
 public:
  Walk(const Graph& graph, std::span<RootRank> ranks, Progress& progress) {
    const PackedRows edges(graph.forward());
    BlockSet seen(graph.block_count());
    block_at.reserve(std::size_t{graph.block_count()} + 1);
    parent.reserve(std::size_t{graph.block_count()} + 1);
    block_at.push_back(kNoBlock);
    parent.push_back(0);
    for (const RootRank rank : kRootRanks) {
      if (rank >= RootRank::kOwnerless) mark_redundant_roots(graph, seen, rank, ranks, progress);
      for (std::size_t index = 0; index < graph.roots().size(); ++index) {
        if (ranks[index] != rank) continue;
        const BlockId block = graph.roots()[index].block;
        if (seen.contains(block)) {
          ranks[index] = RootRank::kRedundant;
        } else {
          stack_.push_back({block, 0});
          rooted.push_back(block);
        }
      }
      number_what_is_pending(edges, seen, graph.block_count(), progress);
      last_of_rank.push_back(static_cast<Place>(block_at.size() - 1));
    }
  }

  FlatArray<BlockId> block_at;  // By place.
  FlatArray<Place> parent;      // By place.
  FlatArray<BlockId> rooted;    // The blocks of the roots that are not redundant.
  std::vector<Place> last_of_rank;

 private:
  struct Pending {
    BlockId block;
    Place parent;
  };

  void number_what_is_pending(const PackedRows& edges, BlockSet& seen, BlockId block_count,
                              Progress& progress) {
    while (!stack_.empty()) {
      const Pending next = stack_.back();
      stack_.pop_back();
      if (stack_.size() >= 8) edges.prefetch(stack_[stack_.size() - 8].block);
      if (!seen.insert(next.block)) continue;
      const auto place = static_cast<Place>(block_at.size());
      if (place % kStepEvery == 0) progress.step("walking", double(place) / block_count);
      block_at.push_back(next.block);
      parent.push_back(next.parent);
      for (const BlockId child : edges.of(next.block)) {
        if (seen.contains(child)) continue;
        edges.prefetch(child);
        stack_.push_back({child, place});
      }
    }
  }

  FlatArray<Pending> stack_;
};

// A way up the walk's tree. It has the place where it ends, and the lowest semidominator of the
// places that it passes before that one.
struct Climb {
  Place top;
  Place semi;
};

// The walk's tree, linked from the last place back, with paths compressed as they are asked about.
class Forest {
 public:
  explicit Forest(std::size_t places) : climbs_(places) {}

  void link(Place place, Place parent, Place semi) { climbs_[place] = {parent, semi}; }
  void prefetch(Place place) const { __builtin_prefetch(&climbs_[place]); }

  // From `place` through the places after `limit`, all of which are linked.
  Climb climb(Place place, Place limit) {
    while (climbs_[place].top > limit) {
      trail_.push_back(place);
      place = climbs_[place].top;
    }
    Climb whole = climbs_[place];
    for (; !trail_.empty(); trail_.pop_back()) {
      Climb& part = climbs_[trail_.back()];
      whole.semi = std::min(whole.semi, part.semi);
      part = whole;
    }
    return whole;
  }

 private:
  FlatArray<Climb> climbs_;
  FlatArray<Place> trail_;
};

// Takes the places in batches, from the last back, because the time goes in cache misses. In the
// loops that prepare a batch no load waits for another, so many are under way at once. And each
// finished batch is compressed whole, so that a later climb crosses it in one step, between the few
// places that other climbs have kept in cache.
class SemidominatorFinder {
 public:
  SemidominatorFinder(const Graph& graph, const FlatArray<Place>& place_of, const Walk& walk,
                      Progress& progress)
      : referrers_(graph.reverse(progress)),
        place_of_(place_of),
        block_at_(walk.block_at),
        parent_(walk.parent),
        last_of_rank_(walk.last_of_rank),
        progress_(progress),
        rooted_(parent_.size()),
        forest_(parent_.size()),
        semis_(parent_.size()) {
    for (const BlockId block : walk.rooted) rooted_.insert(place_of[block]);
  }

  FlatArray<Place> run() {
    // This balances the climbs within a batch against those from batch to batch.
    const auto batch = static_cast<Place>(std::sqrt(parent_.size()));
    for (auto last = static_cast<Place>(parent_.size() - 1); last > 0;) {
      progress_.step("finding dominators", 1 - double(last) / double(parent_.size()));
      // A batch stays within one rank, since the rank decides which referrers count.
      const auto rank = std::lower_bound(last_of_rank_.begin(), last_of_rank_.end(), last);
      const Place before =
          std::max(last - std::min(batch, last), rank == last_of_rank_.begin() ? 0 : rank[-1]);
      gather_referrers(before, last, *rank);
      climb_into_batch(last);
      settle(before, last);
      for (Place place = before + 1; place <= last; ++place) forest_.climb(place, before);
      last = before;
    }
    return std::move(semis_);
  }

 private:
  static constexpr std::size_t kAhead = 24;

  // For each place from `last` down to just after `before`, starts a climb at each referrer.
  void gather_referrers(Place before, Place last, Place last_of_rank) {
    rows_.clear();
    for (Place place = last; place > before; --place) {
      if (place > kAhead) __builtin_prefetch(&referrers_.starts[block_at_[place - kAhead]]);
      rows_.push_back(referrers_.of(block_at_[place]));
    }
    climbs_.clear();
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      if (i + kAhead < rows_.size()) __builtin_prefetch(rows_[i + kAhead].data());
      for (const BlockId referrer : rows_[i]) climbs_.push_back({referrer, 0});
    }
    for (std::size_t i = 0; i < climbs_.size(); ++i) {
      if (i + kAhead < climbs_.size()) __builtin_prefetch(&place_of_[climbs_[i + kAhead].top]);
      const Place from = place_of_[climbs_[i].top];
      // Neither garbage, which has place 0, nor a block of a later rank counts as a referrer.
      climbs_[i] = from != 0 && from <= last_of_rank ? Climb{from, from} : Climb{0, last};
    }
  }

  void climb_into_batch(Place last) {
    // Which referrers come later cannot be predicted, so each is written, and kept only if it does.
    later_.resize(climbs_.size());
    std::size_t count = 0;
    for (EdgeIndex i = 0; i < climbs_.size(); ++i) {
      later_[count] = i;
      count += climbs_[i].top > last ? 1 : 0;
    }
    for (std::size_t i = 0; i < count; ++i) {
      if (i + kAhead < count) forest_.prefetch(climbs_[later_[i + kAhead]].top);
      Climb& climb = climbs_[later_[i]];
      climb = forest_.climb(climb.top, last);
    }
  }

  void settle(Place before, Place last) {
    const Climb* climb = climbs_.data();
    for (Place place = last; place > before; --place) {
      Place semi = rooted_.contains(place) ? 0 : parent_[place];
      for (const Climb* end = climb + rows_[last - place].size(); climb != end; ++climb) {
        semi = std::min(semi, climb->semi);
        if (climb->top > place) semi = std::min(semi, forest_.climb(climb->top, place).semi);
      }
      semis_[place] = semi;
      forest_.link(place, parent_[place], semi);
    }
  }

  const Adjacency& referrers_;
  const FlatArray<Place>& place_of_;
  const FlatArray<BlockId>& block_at_;
  const FlatArray<Place>& parent_;
  const std::vector<Place>& last_of_rank_;
  Progress& progress_;
  BlockSet rooted_;
  Forest forest_;
  FlatArray<Place> semis_;
  // The rest describe the batch at hand.
  FlatArray<std::span<const BlockId>> rows_;
  FlatArray<Climb> climbs_;     // One for each entry of each row.
  FlatArray<EdgeIndex> later_;  // The climbs that start after the batch.
};

// Turns the walk's tree into the dominator tree, in place. A block's dominator is the last of its
// parent's dominators that is no later than its semidominator. Walking up to it could take
// quadratic time, so the dominators of the place at hand are kept in `chain`, sorted, and searched.
void find_dominators(FlatArray<Place>& parent, const FlatArray<Place>& semis, Progress& progress) {
  struct Ancestor {
    std::uint32_t depth;  // Its index in `chain`.
    Place overwritten;    // What was there, to put back when the walk leaves it.
  };
  FlatArray<Place> chain(parent.size());
  FlatArray<Ancestor> ancestors(1);
  for (Place place = 1; place < parent.size(); ++place) {
    if (place % kStepEvery == 0) progress.step("linking dominators", double(place) / parent.size());
    for (; chain[ancestors.back().depth] != parent[place]; ancestors.pop_back()) {
      chain[ancestors.back().depth] = ancestors.back().overwritten;
    }
    Place* slot = &chain[ancestors.back().depth + 1];
    if (semis[place] != parent[place]) slot = std::upper_bound(chain.begin(), slot, semis[place]);
    parent[place] = slot[-1];
    ancestors.push_back({static_cast<std::uint32_t>(slot - chain.begin()), *slot});
    *slot = place;
  }
}

}  // namespace

Dominators::Dominators(const Graph& graph, Progress& progress,
                       const std::function<void()>& meanwhile, std::vector<RootRank> ranks)
    : ranks_(std::move(ranks)) {
  ranks_.resize(graph.roots().size(), RootRank::kLasting);
  if (!meanwhile) {
    find(graph, progress);
    return;
  }
  graph.reverse(progress);  // Built now, while it can still use every processor.
  run_side_by_side(
      useful_thread_count(graph.heap()), progress, [&](Progress& aside) { find(graph, aside); },
      meanwhile);
}

void Dominators::find(const Graph& graph, Progress& progress) {
  Walk walk(graph, ranks_, progress);
  const std::size_t places = walk.block_at.size();
  place_.resize(graph.block_count());
  for (Place place = 1; place < places; ++place) place_[walk.block_at[place]] = place;
  const auto link_places = [&] {
    const FlatArray<Place> semis = SemidominatorFinder(graph, place_, walk, progress).run();
    find_dominators(walk.parent, semis, progress);
  };
  run_side_by_side(
      useful_thread_count(graph.heap()), progress,
      [&](Progress& aside) { read_sizes(graph.heap(), walk.block_at, aside); }, link_places);
  block_at_ = std::move(walk.block_at);
  dominator_ = std::move(walk.parent);
  for (std::size_t place = places - 1; place > 0; --place) {
    bytes_[dominator_[place]] += bytes_[place];
    blocks_[dominator_[place]] += blocks_[place];
    if (!malloc_bytes_.empty()) malloc_bytes_[dominator_[place]] += malloc_bytes_[place];
  }
}

void Dominators::read_sizes(const Heap& heap, std::span<const BlockId> block_at,
                            Progress& progress) {
  const BlockId first_chunk = heap.first_chunk();
  bytes_.resize(block_at.size());
  blocks_.resize(block_at.size());
  if (first_chunk != heap.block_count()) malloc_bytes_.resize(block_at.size());
  for (Place place = 1; place < block_at.size(); ++place) {
    blocks_[place] = block_at[place] < first_chunk ? 1 : 0;
  }
  for_each_size(heap, progress, [&](BlockId block, std::uint64_t size) {
    const Place place = place_[block];
    if (place != 0) (block < first_chunk ? bytes_ : malloc_bytes_)[place] = size;
  });
}

}  // namespace inspector
