#include "debugger/analysis/view.h"

#include <algorithm>
#include <utility>

#include "debugger/graph/overlay_heap.h"
#include "debugger/support/parallel.h"

namespace inspector {

struct View::Above {
  Above(Session& below, std::shared_ptr<OverlayHeap> heap, const std::vector<std::string>& ignored)
      : session(below, std::move(heap)), view(session, ignored) {}

  Session session;
  View view;
};

View::View(Session& session, std::vector<std::string> ignored, const Filter& also)
    : session_(session),
      ignored_(std::move(ignored)),
      ignore_(heap(), names(), ignored_, progress(), /*namesakes=*/Match::kYes) {
  for (const Filter& filter : {also, ignore_.filter_without_patterns()}) {
    if (!filter.empty()) graph_ = graph().without(filter, progress());
  }
  graph_without_kinds_ = graph_;
  if (ignore_.patterns().empty()) return;
  const Filter filter =
      &for_holders() != this ? filter_by_owners(ignore_.filter()) : ignore_.filter();
  graph_ = graph().without(filter, progress());
}

View::~View() = default;

// An inner root goes when its owner does, and only the overlay knows that.
Filter View::filter_by_owners(Filter by_names) {
  View& above = overlay();
  by_names.ignores_root = [&above, is_ignored_above =
                                       above.ignore_.filter().ignores_root](const Root& root) {
    const InnerRoot* inner = as_overlay(above.heap())->inner_root(root);
    return is_ignored_above(root) ||
           (inner != nullptr && inner->is_owned && !above.reachability().reachable(inner->node));
  };
  // The same patterns must judge both graphs, since a name may mean a chunk's type.
  by_names.ignores_reference = above.ignore_.filter().ignores_reference;
  return by_names;
}

const IgnoreFilter& View::words() const {
  return above_ && has_inner_roots_ == true ? above_->view.ignore_ : ignore_;
}

View& View::overlay() {
  if (above_) return above_->view;
  const Overlay* memory = as_overlay(heap()) == nullptr ? session_.malloc_memory() : nullptr;
  if (memory == nullptr) return *this;
  // Whether a root's owner is garbage does not depend on the variables that a question ignores.
  const Graph& counted = graph_without_kinds_ ? *graph_without_kinds_ : session_.graph();
  std::optional<Reachability> live;
  auto heap = std::make_shared<OverlayHeap>(
      session_.graph(), *memory, counted.roots(),
      [&](const Root& root) { return names().may_have_owner(root); },
      [&](BlockId block) {
        if (!live) live.emplace(counted, progress());
        return live->reachable(block);
      },
      std::ranges::count(ignored_, "stacks") != 0, progress());
  above_ = std::make_unique<Above>(session_, std::move(heap), ignored_);
  return above_->view;
}

bool View::has_inner_roots() {
  if (!has_inner_roots_) {
    has_inner_roots_ =
        as_overlay(heap()) != nullptr || std::ranges::any_of(heap().roots(), [&](const Root& root) {
          return names().may_have_owner(root);
        });
  }
  return *has_inner_roots_;
}

View& View::for_holders() { return has_inner_roots() ? overlay() : *this; }

View& View::for_sizes() {
  return &for_holders() != this || names().blocks_may_own_chunks() == true ? overlay() : *this;
}

std::optional<Path> View::path_between(BlockId from, BlockId to) {
  const auto search = [&](View& view) {
    std::optional<Path> path = shortest_path(view.graph(), from, to, progress());
    if (path) path->is_in_overlay = &view != this;
    return path;
  };
  View& nearest = having(std::max(from, to));
  std::optional<Path> path = search(nearest);
  return path || &nearest != this || &for_holders() == this ? path : search(overlay());
}

Certainty View::certainty() {
  graph();
  Certainty certainty{heap().blind_spots()};
  if (session_.has_target())
    certainty.unreadable_registers = session_.target().unreadable_registers();
  return certainty;
}

const Reachability& View::search_once(std::optional<Reachability>& kept,
                                      std::span<const RootRank> root_ranks,
                                      const std::function<void()>& meanwhile) {
  if (!meanwhile) return kept ? *kept : kept.emplace(graph(), progress(), root_ranks);
  std::optional<Reachability> found;
  const auto search = [&, is_needed = !kept, &edges = graph()](Progress& aside) {
    if (is_needed) found.emplace(edges, aside, root_ranks);
  };
  run_side_by_side(useful_thread_count(heap()), progress(), search, meanwhile);
  // `meanwhile` may have needed the same search.
  return kept ? *kept : kept.emplace(std::move(*found));
}

const Reachability& View::reachability(const std::function<void()>& meanwhile) {
  return search_once(reachability_, {}, meanwhile);
}

const Dominators& View::dominators() {
  if (!dominators_) dominators_.emplace(graph(), progress());
  return *dominators_;
}

bool View::has_quick_sizes() {
  constexpr std::uint64_t kFewChunks = 500'000;
  if (heap().first_chunk() > kSmallHeapBlocks) return false;
  const bool needs_overlay = has_inner_roots() || names().blocks_may_own_chunks() == true;
  return !needs_overlay || names().count_chunks() <= kFewChunks;
}

Retained View::retained(BlockId block) {
  Retained retained = having(block).for_sizes().dominators().retained(block);
  retained.knows_malloc_bytes = knows_malloc_bytes();
  return retained;
}

std::string View::why_malloc_bytes_may_be_more() {
  const std::optional<bool> has_any = names().blocks_may_own_chunks();
  if (!has_any) return "the snapshot has no malloc memory, since an older autogc took it";
  if (!*has_any) return {};
  const std::string& shortfall = session_.malloc_memory()->shortfall;
  const std::vector<std::string> failed_reads = names().blind_spots();
  return !shortfall.empty() || failed_reads.empty()
             ? shortfall
             : "malloc memory may be missing: " + failed_reads.front();
}

BlockId View::dominator(BlockId block) {
  const Dominators& tree = for_sizes().dominators();
  do {
    block = tree.dominator(block);
  } while (block != kNoBlock && block >= heap().first_chunk());
  return block;
}

std::vector<Retained> View::retained(std::span<const std::uint32_t> group_of,
                                     std::span<const std::uint32_t> groups) {
  View& view = for_sizes();
  std::vector<Retained> all =
      retained_by_group(view.graph(), view.reachability(), group_of, groups, progress());
  for (Retained& one : all) one.knows_malloc_bytes = knows_malloc_bytes();
  return all;
}

bool View::is_on_cycle(const Root& inner_root) {
  if (!cycle_slots_) {
    cycle_slots_.emplace();
    for (const Root& root : graph().roots()) {
      const InnerRoot* inner = as_overlay(heap())->inner_root(root);
      if (inner != nullptr && inner->is_owned) cycle_slots_->insert(root.slot);
    }
  }
  return cycle_slots_->contains(inner_root.slot);
}

bool View::knows_malloc_bytes() {
  return session_.has_target() || names().blocks_may_own_chunks().has_value();
}

// The rank of the root at the start of a block's best path.
RootRank View::rank_of_holder(BlockId block) {
  const Reachability& paths = holders();
  if (!paths.reachable(block)) return RootRank{};
  // An entry is 1 more than the rank, and 0 until some question has passed through its block.
  rank_of_holders_.resize(heap().block_count());
  BlockId top = block;
  while (rank_of_holders_[top] == RootRank{} && paths.root_of(top) == nullptr)
    top = paths.parent(top);
  if (rank_of_holders_[top] == RootRank{}) {
    const RootRank rank = ranks()[paths.root_of(top) - graph().roots().data()];
    rank_of_holders_[top] = static_cast<RootRank>(static_cast<int>(rank) + 1);
  }
  for (; block != top; block = paths.parent(block)) rank_of_holders_[block] = rank_of_holders_[top];
  return static_cast<RootRank>(static_cast<int>(rank_of_holders_[top]) - 1);
}

RootRank View::rank_of(const Root& root) {
  if (root.block < heap().first_chunk() && names().may_have_owner(root)) {
    View& above = overlay();
    const OverlayHeap* chunks = as_overlay(above.heap());
    if (const InnerRoot* inner = chunks != nullptr ? chunks->inner_root(root) : nullptr) {
      if (&above != this && inner->is_owned) return above.rank_of_holder(inner->node);
      const bool is_for_ever =
          inner->kind_as_root == OwnerKind::kCycle || inner->kind_as_root == OwnerKind::kLost;
      return is_for_ever ? RootRank::kOwnerless : RootRank::kUnnamed;
    }
  }
  if (root.role == RootRole::kOfRuntime) return RootRank::kUnnamed;
  const RootRank if_sure = is_transient(root) ? RootRank::kVariable : RootRank::kLasting;
  if (root.exact) return if_sure;
  const RootName name = names().root(root);
  if (!name.doubt.empty() || !name.member.doubt.empty()) return RootRank::kDoubtful;
  if (root.role == RootRole::kOfLanguage) return if_sure;
  return is_transient(root) && name.name.empty() ? RootRank::kUnnamed : if_sure;
}

const std::vector<RootRank>& View::ranks() {
  if (ranks_) return *ranks_;
  const std::span<const Root> roots = graph().roots();
  std::vector<RootRank> ranks;
  for (const Root& root : roots) {
    progress().step("judging roots", double(ranks.size()) / double(roots.size()));
    ranks.push_back(rank_of(root));
  }
  return ranks_.emplace(std::move(ranks));
}

const Reachability& View::holders(const std::function<void()>& meanwhile) {
  return search_once(holders_, ranks(), meanwhile);
}

Path View::best_path(BlockId block) {
  View& view = for_holders();
  Path path = view.holders().path(block);
  path.is_in_overlay = &view != this;
  return path;
}

const Dominators& View::ranked_dominators(const std::function<void()>& meanwhile) {
  if (!ranked_dominators_)
    return ranked_dominators_.emplace(graph(), progress(), meanwhile, ranks());
  if (meanwhile) meanwhile();
  return *ranked_dominators_;
}

}  // namespace inspector
