// Semi-NCA (Georgiadis, 2005): semidominators as in Lengauer and Tarjan's algorithm, then each
// dominator as the nearest common ancestor of a block's parent and its semidominator.
#include "debugger/graph/dominators.h"

#include <algorithm>

#include "debugger/graph/block_set.h"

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

// Numbers the reachable blocks depth first, and returns the place of each one's parent.
FlatArray<Place> walk(const Graph& graph, FlatArray<BlockId>& block_at, Progress& progress) {
  struct Pending {
    BlockId block;
    Place parent;
  };
  const PackedRows edges(graph.forward());
  BlockSet seen(graph.block_count());
  FlatArray<Pending> stack;
  FlatArray<Place> parent;
  block_at.reserve(std::size_t{graph.block_count()} + 1);
  parent.reserve(std::size_t{graph.block_count()} + 1);
  block_at.push_back(kNoBlock);
  parent.push_back(0);
  for (const Root& root : graph.roots()) stack.push_back({root.block, 0});
  while (!stack.empty()) {
    const Pending next = stack.back();
    stack.pop_back();
    if (stack.size() >= 8) edges.prefetch(stack[stack.size() - 8].block);
    if (!seen.insert(next.block)) continue;
    const auto place = static_cast<Place>(block_at.size());
    if (place % kStepEvery == 0) progress.step("walking", double(place) / graph.block_count());
    block_at.push_back(next.block);
    parent.push_back(next.parent);
    for (const BlockId child : edges.of(next.block)) {
      if (seen.contains(child)) continue;
      edges.prefetch(child);
      stack.push_back({child, place});
    }
  }
  return parent;
}

// The walk's tree, linked from the last place back, with paths compressed as they are asked about.
class Forest {
 public:
  explicit Forest(const FlatArray<Place>& parent) : nodes_(parent.size()) {}

  void link(Place place, Place parent, Place semi) { nodes_[place] = {parent, semi}; }
  // Climbs from all of `places` in step, so that their cache misses overlap and the real queries
  // meet none. It changes nothing but `places`.
  void warm(FlatArray<Place>& places, Place current) const {
    constexpr int kMostSteps = 16;
    for (int step = 0; step < kMostSteps && !places.empty(); ++step) {
      std::size_t kept = 0;
      for (const Place place : places) {
        const Place ancestor = nodes_[place].ancestor;
        places[kept] = ancestor;
        kept += ancestor > current ? 1 : 0;
      }
      places.resize(kept);
    }
  }

  // The lowest semidominator on the way up from `place` through the places after `current`.
  Place lowest_semi(Place place, Place current) {
    while (nodes_[place].ancestor > current) {
      trail_.push_back(place);
      place = nodes_[place].ancestor;
    }
    Node above = nodes_[place];
    for (; !trail_.empty(); trail_.pop_back()) {
      Node& node = nodes_[trail_.back()];
      node = above = {above.ancestor, std::min(above.semi, node.semi)};
    }
    return above.semi;
  }

 private:
  struct Node {
    Place ancestor;
    Place semi;
  };
  FlatArray<Node> nodes_;
  FlatArray<Place> trail_;
};

FlatArray<Place> find_semidominators(const Graph& graph, const FlatArray<Place>& place_of,
                                     const FlatArray<BlockId>& block_at,
                                     const FlatArray<Place>& parent, Progress& progress) {
  const Adjacency& referrers = graph.reverse(progress);
  BlockSet rooted(parent.size());
  for (const Root& root : graph.roots()) rooted.insert(place_of[root.block]);
  Forest forest(parent);
  FlatArray<Place> semis(parent.size());
  constexpr Place kBatch = 512;
  FlatArray<Place> froms;  // The places of the referrers of a batch of places.
  FlatArray<Place> climbers;
  EdgeIndex row_begins[kBatch];
  EdgeIndex row_ends[kBatch];
  // Each loop's loads are independent of each other, so many are under way at once.
  for (auto last = static_cast<Place>(parent.size() - 1); last > 0;) {
    progress.step("finding dominators", 1 - double(last) / double(parent.size()));
    const Place count = std::min(kBatch, last);
    for (Place i = 0; i < count; ++i) {
      row_begins[i] = referrers.starts[block_at[last - i]];
      row_ends[i] = referrers.starts[block_at[last - i] + 1];
      __builtin_prefetch(referrers.neighbours.data() + row_begins[i]);
    }
    froms.clear();
    for (Place i = 0; i < count; ++i) {
      for (EdgeIndex edge = row_begins[i]; edge < row_ends[i]; ++edge) {
        froms.push_back(referrers.neighbours[edge]);
      }
    }
    for (Place& from : froms) from = place_of[from];
    climbers.clear();
    for (const Place from : froms) {
      if (from > last) climbers.push_back(from);
    }
    forest.warm(climbers, last);

    const Place* from = froms.data();
    for (Place i = 0; i < count; ++i) {
      const Place place = last - i;
      Place semi = rooted.contains(place) ? 0 : parent[place];
      for (const Place* end = from + (row_ends[i] - row_begins[i]); from != end; ++from) {
        if (*from == 0) continue;  // Garbage keeps nothing alive.
        semi = std::min(semi, *from <= place ? *from : forest.lowest_semi(*from, place));
      }
      semis[place] = semi;
      forest.link(place, parent[place], semi);
    }
    last -= count;
  }
  return semis;
}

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

Dominators::Dominators(const Graph& graph, Progress& progress) : place_(graph.block_count()) {
  dominator_ = walk(graph, block_at_, progress);
  const std::size_t places = block_at_.size();
  for (Place place = 1; place < places; ++place) place_[block_at_[place]] = place;
  find_dominators(dominator_, find_semidominators(graph, place_, block_at_, dominator_, progress),
                  progress);

  bytes_.resize(places);
  blocks_.resize(places);
  FlatArray<std::uint64_t> sizes(kStepEvery);
  for (std::size_t first = 0; first < graph.block_count(); first += kStepEvery) {
    progress.step("adding up sizes", double(first) / graph.block_count());
    const std::size_t count = std::min(kStepEvery, graph.block_count() - first);
    graph.heap().sizes(static_cast<BlockId>(first), {sizes.data(), count});
    for (std::size_t i = 0; i < count; ++i) bytes_[place_[first + i]] = sizes[i];
  }
  bytes_[0] = 0;  // The unreachable blocks wrote theirs here.
  for (std::size_t place = places - 1; place > 0; --place) {
    bytes_[dominator_[place]] += bytes_[place];
    blocks_[dominator_[place]] += ++blocks_[place];
  }
}

// In a preorder of the dominator tree each subtree is a range, and a member counts unless it lies
// in the range of an earlier member.
std::vector<std::uint64_t> Dominators::retained_by_group(std::span<const std::uint32_t> group_of,
                                                         std::size_t group_count) const {
  const std::size_t places = block_at_.size();
  FlatArray<Place> in_preorder(places);
  FlatArray<std::uint32_t> next_free(places);  // In each place's range.
  for (Place place = 1; place < places; ++place) {
    const std::uint32_t begin = next_free[dominator_[place]];
    next_free[dominator_[place]] += blocks_[place];
    next_free[place] = begin + 1;
    in_preorder[begin] = place;
  }
  std::vector<std::uint64_t> retained(group_count);
  std::vector<std::uint32_t> covered_until(group_count);
  for (std::uint32_t begin = 0; begin + 1 < places; ++begin) {
    const Place place = in_preorder[begin];
    const std::uint32_t group = group_of[block_at_[place]];
    if (begin < covered_until[group]) continue;
    covered_until[group] = begin + blocks_[place];
    retained[group] += bytes_[place];
  }
  return retained;
}

Adjacency Dominators::children(Progress& progress) const {
  const auto top = static_cast<BlockId>(place_.size());
  Adjacency upwards;
  upwards.starts.resize(std::size_t{top} + 2);
  for (BlockId block = 0; block < top; ++block) {
    if (reachable(block)) upwards.neighbours.push_back(std::min(dominator(block), top));
    upwards.starts[block + 1] = static_cast<EdgeIndex>(upwards.neighbours.size());
  }
  upwards.starts[std::size_t{top} + 1] = upwards.starts[top];
  return transpose(upwards, false, progress);
}

}  // namespace inspector
