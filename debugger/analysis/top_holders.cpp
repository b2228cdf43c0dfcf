#include "debugger/analysis/top_holders.h"

#include <algorithm>
#include <map>

#include "debugger/analysis/totals.h"
#include "debugger/analysis/variable_finder.h"
#include "debugger/graph/holdings.h"
#include "debugger/support/parallel.h"

namespace inspector {
namespace {

constexpr std::size_t kLongestDescent = 32;
constexpr std::uint64_t kSmallestPart = 5;  // A part is listed if it has a fifth of the bytes.
constexpr std::size_t kAhead = 32;          // How early a block's row is fetched into the cache.
constexpr std::uint32_t kNotListed = ~std::uint32_t{0};

// A part that has 70% of the bytes is shown in place of the whole.
bool has_most_of(const Retained& part, const Retained& whole) {
  return part.all_bytes() * 10 >= whole.all_bytes() * 7;
}

struct Candidate {
  OwnerId owner = kSeveralOwners;
  std::uint64_t top_blocks = 0;
  Retained retained;
  BlockId largest = kNoBlock;
  std::uint32_t rank = kNotListed;
};

class Finder {
 public:
  explicit Finder(View& view)
      : view_(view),
        heap_(view.heap()),
        graph_(view.graph()),
        rows_(heap_, view.names()),
        dominators_(view.ranked_dominators([this] { row_of_ = rows_.of_all(view_.progress()); })) {}

  TopHolders find(std::optional<std::uint32_t> zone, std::uint64_t limit,
                  const PathLimits& limits) {
    const unsigned threads = useful_thread_count(heap_);
    const auto find_candidates = [&] {
      find_variables();
      holdings_ = find_holdings(graph_, dominators_, owner_of_root_, view_.progress());
      add_up_candidates(zone);
    };
    run_side_by_side(
        threads, view_.progress(), [&](Progress&) { find_dominant_children(); }, find_candidates);

    TopHolders top;
    std::vector<Candidate*> ranked;
    for (Candidate& candidate : candidates_) {
      if (candidate.top_blocks == 0) continue;
      ranked.push_back(&candidate);
      top.reachable += candidate.retained;
    }
    top.count = ranked.size();
    std::stable_sort(ranked.begin(), ranked.end(), [](const Candidate* a, const Candidate* b) {
      return a->retained.all_bytes() > b->retained.all_bytes();
    });
    ranked.resize(std::min(limit, top.count));
    for (std::uint32_t rank = 0; rank < ranked.size(); ++rank) ranked[rank]->rank = rank;

    look_inside_containers();
    std::vector<Counter> contents(ranked.size());
    const auto describe_ranked = [&] {
      for (const Candidate* candidate : ranked) top.largest.push_back(describe(*candidate, limits));
      find_parts(top.largest);
    };
    run_side_by_side(
        threads, view_.progress(), [&](Progress& aside) { count_contents(contents, aside); },
        describe_ranked);
    for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
      top.largest[rank].contents = largest_types(contents[rank], rows_);
    }
    return top;
  }

 private:
  // Gives each root an owner.
  void find_variables() {
    VariableFinder finder;
    std::map<std::string, OwnerId> owners;
    for (const Root& root : graph_.roots()) {
      view_.progress().step("naming roots", double(owner_of_root_.size()) / graph_.roots().size());
      const RootLabel& variable = finder.find(view_.session(), root);
      const auto [owner, is_new] =
          owners.try_emplace(finder.key(), static_cast<OwnerId>(variables_.size()));
      if (is_new) variables_.push_back(variable);
      owner_of_root_.push_back(owner->second);
    }
  }

  // There is a candidate for each variable, and after those one for each type of shared block.
  void add_up_candidates(std::optional<std::uint32_t> zone) {
    for (const Holding& holding : holdings_.all) {
      if (candidate_of_.size() % 4096 == 0) {
        view_.progress().step("adding up", double(candidate_of_.size()) / holdings_.all.size());
      }
      // Malloc memory that no block owns, and that leads to none, is no part of the heap.
      const Retained retained = dominators_.retained(holding.block);
      if (retained.all_bytes() == 0 || (zone && heap_.block(holding.block).zone != *zone)) {
        candidate_of_.push_back(kNotListed);
        continue;
      }
      const std::size_t index = holding.owner != kSeveralOwners
                                    ? holding.owner
                                    : variables_.size() + row_of_[holding.block];
      if (index >= candidates_.size()) candidates_.resize(index + 1);
      candidate_of_.push_back(static_cast<std::uint32_t>(index));
      Candidate& candidate = candidates_[index];
      if (candidate.top_blocks++ == 0 ||
          retained.all_bytes() > dominators_.retained(candidate.largest).all_bytes()) {
        candidate.largest = holding.block;
      }
      candidate.owner = holding.owner;
      candidate.retained += retained;
    }
  }

  void find_dominant_children() {
    const std::size_t count = dominators_.order().size();
    dominant_child_.resize(count);
    for (std::uint32_t position = 0; position < count; ++position) {
      const std::uint32_t above = dominators_.dominator_position(position);
      if (above != kNoPosition &&
          has_most_of(dominators_.retained_at(position), dominators_.retained_at(above))) {
        dominant_child_[above] = position;
      }
    }
  }

  // Whether it is a container's own memory, which means nothing to the program's author.
  bool is_storage(BlockId node) {
    const GroupId row = row_of_[node];
    if (const std::optional<bool> known = storage_rows_[row]) return *known;
    if (!rows_[row].in_malloc && rows_[row].type.empty()) return false;
    const std::vector<Reference> slots = heap_.references_from(node);
    if (slots.empty() || slots[0].kind == ReferenceKind::kAssociation) return false;
    const SlotName slot = view_.names().slot(node, slots[0].offset);
    return storage_rows_[row].emplace(slot.container_detail || slot.in_container);
  }

  // If a variable is a container, its top blocks are the elements, and not its buckets or nodes.
  void look_inside_containers() {
    const std::span<const BlockId> order = dominators_.order();
    if (heap_.first_chunk() == heap_.block_count()) return;
    std::vector<Candidate> inside(candidates_.size());
    BlockSet is_opened(order.size());  // By position.
    for (std::uint32_t position = 0; position < order.size(); ++position) {
      if (position % 65536 == 0)
        view_.progress().step("adding up", double(position) / double(order.size()));
      const std::uint32_t above = dominators_.dominator_position(position);
      if (above != kNoPosition && !is_opened.contains(above)) continue;
      const std::uint32_t index = candidate_of_[holdings_.at_position[position]];
      const std::uint64_t bytes = dominators_.retained_at(position).all_bytes();
      if (index == kNotListed || candidates_[index].rank == kNotListed || bytes == 0) continue;
      if (order[position] >= heap_.first_chunk() && is_storage(order[position])) {
        is_opened.insert(position);
      } else if (Candidate& found = inside[index];
                 found.top_blocks++ == 0 ||
                 bytes > dominators_.retained(found.largest).all_bytes()) {
        found.largest = order[position];
      }
    }
    for (std::size_t index = 0; index < inside.size(); ++index) {
      if (inside[index].top_blocks == 0) continue;
      candidates_[index].top_blocks = inside[index].top_blocks;
      candidates_[index].largest = inside[index].largest;
    }
  }

  // Goes down the dominator tree while one child has most of the bytes. In a list every link has
  // such a child, so when a type comes up a second time, the answer is its first block.
  BlockId accumulation_point(BlockId block) {
    std::vector<std::pair<GroupId, BlockId>> trail;
    for (std::size_t depth = 0; depth < kLongestDescent; ++depth) {
      const GroupId row = row_of_[block];
      for (const auto& [earlier_row, earlier_block] : trail) {
        if (earlier_row == row) return earlier_block;
      }
      if (trail.empty() || !is_storage(block)) trail.emplace_back(row, block);
      const std::uint32_t child = dominant_child_[dominators_.position(block)];
      if (child == 0) break;  // 0 can mean none, since the block at position 0 has no dominator.
      block = dominators_.order()[child];
    }
    return is_storage(block) ? trail.back().second : block;
  }

  TopHolder describe(const Candidate& candidate, const PathLimits& limits) {
    TopHolder holder{.top_blocks = candidate.top_blocks,
                     .largest = label_block(view_.session(), candidate.largest),
                     .retained = candidate.retained};
    holder.is_spread = !has_most_of(dominators_.retained(candidate.largest), candidate.retained);
    const BlockId point =
        holder.is_spread ? candidate.largest : accumulation_point(candidate.largest);
    holder.accumulated = dominators_.retained(point);
    points_.push_back(point);

    if (candidate.owner != kSeveralOwners) holder.variable = variables_[candidate.owner];
    holder.path = explain_path(view_, path_to(point, candidate.owner), limits);
    return holder;
  }

  // From a root of the first rank that reaches the block.
  Path path_to(BlockId block, OwnerId owner) const {
    for (const RootRank rank : kRootRanks) {
      std::vector<Root> roots;
      for (std::size_t i = 0; i < owner_of_root_.size(); ++i) {
        if (dominators_.ranks()[i] != rank) continue;
        if (owner == kSeveralOwners || owner == owner_of_root_[i])
          roots.push_back(graph_.roots()[i]);
      }
      if (roots.empty()) continue;
      if (auto path = nearest_path(graph_, roots, block, view_.progress())) return *path;
    }
    throw Error("no root leads to a block that has a holder");
  }

  // There is a counter for each rank. This runs on another thread, so it must use no names.
  void count_contents(std::span<Counter> counters, Progress& progress) const {
    // These look-ups miss the cache. A loop of their own lets the processor overlap the misses.
    FlatArray<std::uint32_t> holding_of(heap_.block_count());
    for (BlockId block = 0; block < holding_of.size(); ++block) {
      const std::uint32_t position = dominators_.position(block);
      holding_of[block] = position == kNoPosition ? kNotListed : holdings_.at_position[position];
    }
    const BlockId first_chunk = heap_.first_chunk();
    for_each_size(heap_, progress, [&](BlockId block, std::uint64_t size) {
      if (block >= first_chunk || holding_of[block] == kNotListed) return;
      const std::uint32_t candidate = candidate_of_[holding_of[block]];
      if (candidate == kNotListed || candidates_[candidate].rank == kNotListed) return;
      counters[candidates_[candidate].rank].add(row_of_[block], size);
    });
  }

  // It looks through a container's storage, and through the further links of a list.
  void find_parts(std::vector<TopHolder>& holders) {
    const std::span<const BlockId> order = dominators_.order();
    std::vector<Counter> counters(holders.size());
    FlatArray<std::uint32_t> opened_for(order.size());  // By position: a holder's rank plus one.
    for (std::uint32_t rank = 0; rank < holders.size(); ++rank) {
      if (!holders[rank].is_spread) opened_for[dominators_.position(points_[rank])] = rank + 1;
    }
    for (std::uint32_t position = 0; position < order.size(); ++position) {
      if (position % 65536 == 0)
        view_.progress().step("adding up", double(position) / double(order.size()));
      const std::uint32_t above = dominators_.dominator_position(position);
      if (position + kAhead < order.size()) __builtin_prefetch(&row_of_[order[position + kAhead]]);
      if (above == kNoPosition || opened_for[above] == 0) continue;
      const std::uint32_t rank = opened_for[above] - 1;
      const BlockId block = order[position];
      if (row_of_[block] == row_of_[points_[rank]] || is_storage(block)) {
        opened_for[position] = rank + 1;
      } else {
        counters[rank].add(row_of_[block], dominators_.retained_at(position).all_bytes());
      }
    }
    for (std::size_t rank = 0; rank < holders.size(); ++rank) {
      TopHolder& holder = holders[rank];
      holder.parts = largest_types(counters[rank], rows_);
      std::erase_if(holder.parts, [&](const TypeShare& part) {
        return part.bytes * kSmallestPart < holder.accumulated.all_bytes();
      });
    }
  }

  View& view_;
  const Heap& heap_;
  const Graph& graph_;
  TypeRows rows_;
  FlatArray<GroupId> row_of_;         // By block.
  std::vector<RootLabel> variables_;  // By OwnerId.
  std::vector<OwnerId> owner_of_root_;
  const Dominators& dominators_;  // row_of_ is filled while they are found.
  Holdings holdings_;
  std::vector<std::optional<bool>> storage_rows_ = decltype(storage_rows_)(rows_.size());
  std::vector<Candidate> candidates_;
  std::vector<BlockId> points_;              // By rank: the block at the end of the holder's path.
  FlatArray<std::uint32_t> candidate_of_;    // By holding.
  FlatArray<std::uint32_t> dominant_child_;  // Positions, by position; 0 for none.
};

Amount count_left_out(View& view, std::optional<std::uint32_t> zone) {
  if (view.ignored().empty()) return {};
  const Reachability& with_all = view.session().view().reachability();
  const Reachability& with_rest = view.reachability();
  Amount left_out;
  for_each_size(view.heap(), view.progress(), [&](BlockId block, std::uint64_t size) {
    if (!with_all.reachable(block) || with_rest.reachable(block)) return;
    if (!zone || view.heap().block(block).zone == *zone) left_out += {1, size};
  });
  return left_out;
}

}  // namespace

TopHolders find_top_holders(View& view, std::optional<std::uint32_t> zone, std::uint64_t limit,
                            const PathLimits& path_limits) {
  // A root in malloc memory may lead from one zone into another, so one zone's blocks are shared
  // out as the collector sees them.
  const bool is_one_of_several = zone && view.heap().zones().size() > 1;
  TopHolders top =
      Finder(is_one_of_several ? view : view.for_sizes()).find(zone, limit, path_limits);
  const bool knows = !is_one_of_several && view.knows_malloc_bytes();
  top.reachable.knows_malloc_bytes = knows;
  for (TopHolder& holder : top.largest) {
    holder.retained.knows_malloc_bytes = holder.accumulated.knows_malloc_bytes = knows;
  }
  top.survivors = find_rootless_survivors(view.session());
  top.left_out = count_left_out(view, zone);
  return top;
}

}  // namespace inspector
