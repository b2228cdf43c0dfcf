#include "debugger/graph/paths.h"

#include <algorithm>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "debugger/graph/prefetch_rows.h"

namespace inspector {
namespace {

constexpr std::size_t kStepEvery = 1 << 16;

// Of two roots that are equally near, the one that a person can act on comes first.
int tie_order(RootKind kind) {
  switch (kind) {
    case RootKind::kGlobal:
      return 0;
    case RootKind::kStack:
      return 2;
    case RootKind::kRegister:
      return 3;
    default:
      return 1;
  }
}

// One step of a breadth-first search: queues those neighbours of queue[head] that are not yet
// `seen`. Both arrays must have room for one entry more than there are blocks.
[[gnu::always_inline]] inline void add_new_neighbours(const Adjacency& edges, std::uint32_t head,
                                                      BlockSet& seen, FlatArray<BlockId>& queue,
                                                      FlatArray<std::uint32_t>& found_from) {
  prefetch_rows(edges.starts, edges.neighbours, queue, head);
  // Whether a neighbour is new cannot be predicted, so each is written, and kept only if it is.
  std::size_t tail = queue.size();
  for (const BlockId neighbour : edges.of(queue[head])) {
    queue.data()[tail] = neighbour;
    found_from.data()[tail] = head;
    tail += seen.insert(neighbour) ? 1 : 0;
  }
  queue.resize(tail);
  found_from.resize(tail);
}

// One end of a search from both ends.
class Frontier {
 public:
  explicit Frontier(const Adjacency& edges) : edges_(edges), seen_(edges.block_count()) {}

  void start_at(BlockId block) { add(block, kStart); }
  bool has_seen(BlockId block) const { return seen_.contains(block); }
  std::size_t width() const { return order_.size() - head_; }

  // Goes one level further. Returns the first block that the other end has seen too, or kNoBlock.
  BlockId advance(const Frontier& other, Progress& progress) {
    for (const std::size_t end = order_.size(); head_ < end; ++head_) {
      if (head_ % kStepEvery == 0) progress.step("searching", double(head_) / edges_.block_count());
      prefetch_rows(edges_.starts, edges_.neighbours, order_, head_);
      for (const BlockId next : edges_.of(order_[head_])) {
        if (add(next, head_) && other.has_seen(next)) return next;
      }
    }
    return kNoBlock;
  }

  // Appends a block that it has seen, and the way back from there to a start.
  void trace(BlockId block, std::vector<BlockId>& blocks) const {
    auto place = static_cast<std::uint32_t>(order_.size() - 1);
    while (order_[place] != block) --place;
    for (; place != kStart; place = found_from_[place]) blocks.push_back(order_[place]);
  }

 private:
  static constexpr std::uint32_t kStart = ~std::uint32_t{0};

  bool add(BlockId block, std::uint32_t found_from) {
    if (!seen_.insert(block)) return false;
    order_.push_back(block);
    found_from_.push_back(found_from);
    return true;
  }

  const Adjacency& edges_;
  BlockSet seen_;
  FlatArray<BlockId> order_;
  FlatArray<std::uint32_t> found_from_;
  std::uint32_t head_ = 0;
};

// The blocks of a shortest path from one of the starts to `target`; none if there is no path.
std::vector<BlockId> meet(const Graph& graph, Frontier& outwards, BlockId target,
                          Progress& progress) {
  if (outwards.has_seen(target)) return {target};
  Frontier backwards(graph.reverse(progress));
  backwards.start_at(target);
  BlockId middle = kNoBlock;
  while (middle == kNoBlock) {
    if (outwards.width() == 0 || backwards.width() == 0) return {};
    middle = outwards.width() < backwards.width() ? outwards.advance(backwards, progress)
                                                  : backwards.advance(outwards, progress);
  }
  std::vector<BlockId> blocks;
  outwards.trace(middle, blocks);
  std::reverse(blocks.begin(), blocks.end());
  blocks.pop_back();
  backwards.trace(middle, blocks);
  return blocks;
}

// A rooted block that reaches the target.
struct Hit {
  BlockId block;
  std::uint32_t place;
  std::uint32_t length;
};

// Each level of a backward search is wider than the last, so most of its cost is in reaching the
// last few roots. Short searches forwards from those may meet it, or die out, much sooner.
class ForwardFinish {
 public:
  ForwardFinish(const Graph& graph, const BlockSet& seen, FlatArray<BlockId>& order,
                FlatArray<std::uint32_t>& found_from)
      : graph_(graph), seen_(seen), order_(order), found_from_(found_from) {}

  // Called when the backward search is about to start on the paths of `length` blocks. `rooted` has
  // the rooted blocks that it has not reached yet. This searches forwards from each of them, within
  // an eighth of the work done so far. If every such search ends in time, and some root reaches the
  // target, it adds their paths to `hits` and returns true.
  bool settle(const BlockSet& rooted, std::uint32_t length, FlatArray<Hit>& hits,
              Progress& progress) {
    budget_ = order_.size() / 8;
    if (graph_.roots().size() > budget_) return false;
    visited_ = BlockSet(graph_.block_count());
    BlockSet tried(graph_.block_count());
    std::vector<std::vector<BlockId>> ways;
    for (const Root& root : graph_.roots()) {
      if (!rooted.contains(root.block) || !tried.insert(root.block)) continue;
      std::vector<BlockId> way = search_from(root.block, progress);
      if (!way.empty()) ways.push_back(std::move(way));
      if (budget_ == 0) return false;
    }
    if (ways.empty() && hits.empty()) return false;  // Without a root, visited() must be complete.

    const auto places = places_of_first_blocks(ways);
    for (const std::vector<BlockId>& way : ways) {
      std::uint32_t place = places.at(way.front());
      for (const BlockId block : std::span(way).subspan(1)) {
        found_from_.push_back(std::exchange(place, static_cast<std::uint32_t>(order_.size())));
        order_.push_back(block);
      }
      hits.push_back({way.back(), place, static_cast<std::uint32_t>(length + way.size() - 1)});
    }
    return true;
  }

 private:
  std::unordered_map<BlockId, std::uint32_t> places_of_first_blocks(
      const std::vector<std::vector<BlockId>>& ways) const {
    BlockSet wanted(graph_.block_count());
    for (const std::vector<BlockId>& way : ways) wanted.insert(way.front());
    std::unordered_map<BlockId, std::uint32_t> places;
    for (std::uint32_t place = 0; place < order_.size(); ++place) {
      if (wanted.contains(order_[place])) places.emplace(order_[place], place);
    }
    return places;
  }

  // Searches forwards until it meets a block that the backward search has seen, and returns the way
  // from that block back to `start`. The block is in the backward search's newest level, because
  // the referrers of every earlier level have been seen too and would have been met first.
  std::vector<BlockId> search_from(BlockId start, Progress& progress) {
    for (const BlockId block : queue_) visited_.erase(block);
    queue_.clear();
    parents_.clear();
    visited_.insert(start);
    queue_.push_back(start);
    parents_.push_back(0);
    for (std::uint32_t head = 0; head < queue_.size() && budget_ != 0; ++head) {
      if (--budget_ % kStepEvery == 0)
        progress.step("searching", double(order_.size()) / graph_.block_count());
      if (seen_.contains(queue_[head])) {
        std::vector<BlockId> way;
        for (; head != 0; head = parents_[head]) way.push_back(queue_[head]);
        way.push_back(start);
        return way;
      }
      for (const BlockId next : graph_.forward().of(queue_[head])) {
        if (!visited_.insert(next)) continue;
        queue_.push_back(next);
        parents_.push_back(head);
      }
    }
    return {};
  }

  const Graph& graph_;
  const BlockSet& seen_;
  FlatArray<BlockId>& order_;
  FlatArray<std::uint32_t>& found_from_;
  std::size_t budget_ = 0;  // Blocks that may still be visited.
  BlockSet visited_;
  FlatArray<BlockId> queue_;
  FlatArray<std::uint32_t> parents_;
};

}  // namespace

// Searches back from the target along referrers. order_ is the queue: the blocks before `head` have
// been looked at, and `seen` has those and the ones that wait.
RootSearch::RootSearch(const Graph& graph, BlockId target, Progress& progress)
    : roots_(graph.roots()) {
  const Adjacency& referrers = graph.reverse(progress);
  BlockSet rooted(graph.block_count());
  std::size_t rooted_left = 0;
  for (const Root& root : roots_) rooted_left += rooted.insert(root.block) ? 1 : 0;

  FlatArray<Hit> hits;
  BlockSet seen(graph.block_count());
  seen.insert(target);
  order_.reserve(std::size_t{graph.block_count()} + 1);
  found_from_.reserve(std::size_t{graph.block_count()} + 1);
  order_.push_back(target);
  found_from_.push_back(0);
  std::uint32_t length = 1;
  std::size_t level_end = 1;
  std::size_t next_try = 32;
  for (std::uint32_t head = 0; head < order_.size(); ++head) {
    if (head % kStepEvery == 0) progress.step("searching", double(head) / graph.block_count());
    if (head == level_end) {
      ++length;
      level_end = order_.size();
      if (level_end >= next_try) {
        if (ForwardFinish(graph, seen, order_, found_from_).settle(rooted, length, hits, progress))
          break;
        next_try = 4 * level_end;
      }
    }
    const BlockId block = order_[head];
    if (rooted.contains(block)) {
      hits.push_back({block, head, length});
      rooted.erase(block);
      if (--rooted_left == 0) break;
    }
    add_new_neighbours(referrers, head, seen, order_, found_from_);
  }

  const auto by_block = [](const Hit& a, const Hit& b) { return a.block < b.block; };
  std::sort(hits.begin(), hits.end(), by_block);
  for (std::uint32_t index = 0; index < roots_.size(); ++index) {
    const Hit* hit = std::lower_bound(hits.begin(), hits.end(), Hit{roots_[index].block}, by_block);
    if (hit == hits.end() || hit->block != roots_[index].block) continue;
    found_.push_back({index, hit->place, hit->length});
  }
  std::sort(found_.begin(), found_.end(), [this](const Found& a, const Found& b) {
    return std::tuple(a.length, tie_order(roots_[a.root].kind), a.root) <
           std::tuple(b.length, tie_order(roots_[b.root].kind), b.root);
  });
}

Path RootSearch::path(std::size_t number) const {
  Path path{.root = root(number)};
  path.blocks.reserve(length(number));
  trace(found_[number].place, path.blocks);
  return path;
}

Path RootSearch::path_from_visited(std::size_t place) const {
  Path path;
  trace(place, path.blocks);
  return path;
}

void RootSearch::trace(std::size_t place, std::vector<BlockId>& blocks) const {
  for (; place != 0; place = found_from_[place]) blocks.push_back(order_[place]);
  blocks.push_back(order_[0]);
}

Reachability::Reachability(const Graph& graph, Progress& progress, std::span<const RootRank> ranks)
    : roots_(graph.roots()),
      block_count_(graph.block_count()),
      reached_(block_count_),
      is_rooted_(block_count_) {
  order_.reserve(std::size_t{block_count_} + 1);
  link_.reserve(std::size_t{block_count_} + 1);
  for (const RootRank rank :
       std::span(kRootRanks).first(ranks.empty() ? 1 : std::size(kRootRanks))) {
    const std::size_t first = order_.size();
    for (int wanted = 0; wanted <= tie_order(RootKind::kRegister); ++wanted) {
      for (std::uint32_t index = 0; index < roots_.size(); ++index) {
        if (!ranks.empty() && ranks[index] != rank) continue;
        const BlockId block = roots_[index].block;
        if (tie_order(roots_[index].kind) != wanted || !reached_.insert(block)) continue;
        is_rooted_.insert(static_cast<std::uint32_t>(order_.size()));
        link_.push_back(index);
        order_.push_back(block);
      }
    }
    mark_from(first, graph.forward(), progress);
  }
  // A caller that gives ranks will ask for paths, which need positions_. We make it now, since this
  // search often runs beside other work.
  if (!ranks.empty()) index_positions();
}

void Reachability::mark_from(std::size_t head, const Adjacency& edges, Progress& progress) {
  for (; head < order_.size(); ++head) {
    if (head % kStepEvery == 0) progress.step("marking", double(head) / edges.block_count());
    add_new_neighbours(edges, static_cast<std::uint32_t>(head), reached_, order_, link_);
  }
}

void Reachability::index_positions() const {
  positions_.resize(block_count_);
  for (std::uint32_t at = 0; at < order_.size(); ++at) positions_[order_[at]] = at;
}

BlockId Reachability::parent(BlockId block) const {
  const std::uint32_t above = parent_position(position(block));
  return above != kNoPosition ? order_[above] : kNoBlock;
}

Path Reachability::path(BlockId block) const {
  Path path;
  std::uint32_t at = position(block);
  for (; !is_rooted_.contains(at); at = link_[at]) path.blocks.push_back(order_[at]);
  path.blocks.push_back(order_[at]);
  path.root = *root_at(at);
  std::reverse(path.blocks.begin(), path.blocks.end());
  return path;
}

std::optional<Path> nearest_path(const Graph& graph, std::span<const Root> roots, BlockId target,
                                 Progress& progress) {
  Frontier outwards(graph.forward());
  for (int wanted = 0; wanted <= tie_order(RootKind::kRegister); ++wanted) {
    for (const Root& root : roots) {
      if (tie_order(root.kind) == wanted) outwards.start_at(root.block);
    }
  }
  Path path{.blocks = meet(graph, outwards, target, progress)};
  if (path.blocks.empty()) return std::nullopt;
  for (const Root& root : roots) {
    if (root.block != path.blocks.front()) continue;
    if (!path.root || tie_order(root.kind) < tie_order(path.root->kind)) path.root = root;
  }
  return path;
}

std::optional<Path> shortest_path(const Graph& graph, BlockId from, BlockId to,
                                  Progress& progress) {
  Frontier outwards(graph.forward());
  for (const BlockId next : graph.forward().of(from)) outwards.start_at(next);
  Path path{.blocks = meet(graph, outwards, to, progress)};
  if (path.blocks.empty()) return std::nullopt;
  path.blocks.insert(path.blocks.begin(), from);
  return path;
}

}  // namespace inspector
