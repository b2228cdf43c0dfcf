// The heap as one question sees it: a session's graph, less the roots and references that are to be
// ignored. Every analysis takes a view. Its searches are made when first needed, and then kept.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "debugger/analysis/ignore_filter.h"
#include "debugger/analysis/session.h"
#include "debugger/graph/dominators.h"
#include "debugger/graph/paths.h"
#include "debugger/graph/retained_by_group.h"

namespace inspector {

// What a search that finds no root may conclude.
struct Certainty {
  std::vector<std::string> blind_spots;
  std::vector<std::string> unreadable_registers;

  // "reachable", "unreachable" or "unknown".
  const char* status(bool reached) const {
    return reached ? "reachable" : blind_spots.empty() ? "unreachable" : "unknown";
  }
};

class View {
 public:
  // `ignored` has the words that IgnoreFilter takes. `also` leaves out what no word can describe.
  // To ignore nothing, use Session::view(), whose searches may be done already.
  explicit View(Session& session, std::vector<std::string> ignored = {}, const Filter& also = {});
  View(const View&) = delete;
  ~View();

  Session& session() { return session_; }
  const Heap& heap() { return session_.heap(); }
  Names& names() { return session_.names(); }
  Progress& progress() { return session_.progress(); }

  const std::vector<std::string>& ignored() const { return ignored_; }
  // The variables and fields to ignore that hold no block here.
  std::vector<std::string> unmatched() const { return words().unmatched(); }
  std::vector<std::string> ambiguities() const { return words().ambiguities(); }
  bool ignores_by_name() const { return ignore_.needs_names(); }

  // This view with the program's malloc memory laid over it: see OverlayHeap. Blocks have the same
  // ids there. It is this view itself if that is an overlay already, or if there is no such memory.
  View& overlay();
  // The same, but these two spare themselves the overlay unless it would change who holds a block,
  // or also how much a block keeps alive.
  View& for_holders();
  View& for_sizes();
  // The view that an id belongs to: the overlay for a chunk.
  View& having(BlockId id) { return id < heap().block_count() ? *this : overlay(); }

  const Graph& graph() { return graph_ ? *graph_ : session_.graph(); }
  // It builds the graph first, because a read that fails there is a blind spot too.
  Certainty certainty();
  // Each search that takes `meanwhile` calls it, and works on another thread during that call.
  const Reachability& reachability(const std::function<void()>& meanwhile = {});
  RootSearch search_roots(BlockId block) { return {graph(), block, progress()}; }
  // It goes through malloc memory only if there is no other way.
  std::optional<Path> path_between(BlockId from, BlockId to);
  std::vector<Reference> slots_along(const Path& path) { return graph().links_along(path.blocks); }

  // Whether retained sizes take too little time to notice, so that a command need not be asked.
  bool has_quick_sizes();
  Retained retained(BlockId block);
  bool knows_malloc_bytes();  // False only for a snapshot that has no malloc memory.
  // Why the malloc bytes of retained sizes are only lower bounds; empty if they are exact.
  std::string why_malloc_bytes_may_be_more();
  // The nearest block that is on every path to this one, or kNoBlock.
  BlockId dominator(BlockId block);
  // The same for each of some groups of blocks. See retained_by_group().
  std::vector<Retained> retained(std::span<const std::uint32_t> group_of,
                                 std::span<const std::uint32_t> groups);

  // For an owned inner root of an overlay: whether it keeps its own owner alive.
  bool is_on_cycle(const Root& inner_root);

  // Whatever puts a block down to one root of several goes by this rank. Ranking a root names it,
  // which for a stack or a register unwinds its thread.
  RootRank rank_of(const Root& root);
  // For each reachable block, the shortest path from the best rank of root.
  const Reachability& holders(const std::function<void()>& meanwhile = {});
  // That path to one reachable block, from the variable even if it goes through malloc memory.
  Path best_path(BlockId block);
  // The dominators when each block is held only by the best rank of root. See Dominators.
  const Dominators& ranked_dominators(const std::function<void()>& meanwhile = {});

 private:
  struct Above;

  const Reachability& search_once(std::optional<Reachability>& kept,
                                  std::span<const RootRank> root_ranks,
                                  const std::function<void()>& meanwhile);
  bool has_inner_roots();
  const IgnoreFilter& words() const;
  Filter filter_by_owners(Filter by_names);
  const Dominators& dominators();
  const std::vector<RootRank>& ranks();  // For each of graph().roots().
  RootRank rank_of_holder(BlockId block);

  Session& session_;
  std::vector<std::string> ignored_;
  IgnoreFilter ignore_;
  // Less what is ignored by its kind or its doubt, and then also by its name. Each is not set if it
  // would be the same as the one before.
  std::optional<Graph> graph_without_kinds_;
  std::optional<Graph> graph_;
  std::optional<bool> has_inner_roots_;
  std::unique_ptr<Above> above_;
  std::optional<std::unordered_set<Address>> cycle_slots_;
  FlatArray<RootRank> rank_of_holders_;  // By block.
  std::optional<Reachability> reachability_;
  std::optional<Dominators> dominators_;
  std::optional<std::vector<RootRank>> ranks_;
  std::optional<Reachability> holders_;
  std::optional<Dominators> ranked_dominators_;
};

}  // namespace inspector
