// The heap as one question sees it: a session's graph, less the roots and references that are to be
// ignored. Every analysis takes a view. Its searches are made when first needed, and then kept.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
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

  Session& session() { return session_; }
  const Heap& heap() { return session_.heap(); }
  Names& names() { return session_.names(); }
  Progress& progress() { return session_.progress(); }

  const std::vector<std::string>& ignored() const { return ignored_; }
  // The variables and fields to ignore that hold no block here.
  std::vector<std::string> unmatched() const { return ignore_.unmatched(); }
  std::vector<std::string> ambiguities() const { return ignore_.ambiguities(); }
  bool ignores_by_name() const { return ignore_.needs_names(); }

  const Graph& graph() { return graph_ ? *graph_ : session_.graph(); }
  // It builds the graph first, because a read that fails there is a blind spot too.
  Certainty certainty();
  const Reachability& reachability();
  RootSearch search_roots(BlockId block) { return {graph(), block, progress()}; }
  std::optional<Path> path_between(BlockId from, BlockId to) {
    return shortest_path(graph(), from, to, progress());
  }
  std::vector<Reference> slots_along(const Path& path) { return graph().links_along(path.blocks); }

  const Dominators& dominators();
  Retained retained(BlockId block) { return dominators().retained(block); }
  // The same for each of some groups of blocks. See retained_by_group().
  std::vector<Retained> retained(std::span<const std::uint32_t> group_of,
                                 std::span<const std::uint32_t> groups);

  // Whatever puts a block down to one root of several goes by this rank. Ranking a root names it,
  // which for a stack or a register unwinds its thread.
  RootRank rank_of(const Root& root);
  // For each reachable block, the shortest path from the best rank of root.
  const Reachability& holders();
  // The dominators when each block is held only by the best rank of root. See Dominators.
  const Dominators& ranked_dominators(const std::function<void()>& meanwhile = {});

 private:
  const std::vector<RootRank>& ranks();  // For each of graph().roots().

  Session& session_;
  std::vector<std::string> ignored_;
  IgnoreFilter ignore_;
  std::optional<Graph> graph_;  // Not set if nothing is ignored.
  std::optional<Reachability> reachability_;
  std::optional<Dominators> dominators_;
  std::optional<std::vector<RootRank>> ranks_;
  std::optional<Reachability> holders_;
  std::optional<Dominators> ranked_dominators_;
};

}  // namespace inspector
