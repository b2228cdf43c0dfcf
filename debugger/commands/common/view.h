// The heap as one command sees it: the session's graph, less whatever --ignore names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "debugger/commands/command.h"
#include "debugger/graph/dominators.h"
#include "debugger/graph/paths.h"

namespace inspector {

// What a search that finds no root may conclude.
struct Certainty {
  std::vector<std::string> blind_spots;
  std::vector<std::string> unreadable_registers;

  // "reachable", "unreachable" or "unknown".
  const char* status(bool reached) const {
    return reached ? "reachable" : blind_spots.empty() ? "unreachable" : "unknown";
  }
  // For an answer that calls some block unreachable, or leaves it out as such.
  void add_warnings(Result& result) const;
};

Certainty certainty_of(Session& session);

class View {
 public:
  // Warns in `result` of each --ignore that matches nothing.
  View(Request& request, Result& result);

  Session& session() { return session_; }
  const Heap& heap() { return session_.heap(); }
  Names& names() { return session_.names(); }
  Progress& progress() { return session_.progress(); }

  const std::vector<std::string>& ignored() const { return ignored_; }
  const Graph& graph() { return graph_ ? *graph_ : session_.graph(); }
  const Reachability& reachability();
  const Dominators& dominators();

 private:
  Session& session_;
  std::vector<std::string> ignored_;
  std::optional<Graph> graph_;
  std::optional<Reachability> reachability_;
  std::optional<Dominators> dominators_;
};

// ", ignoring stacks and g_cache"; empty if nothing is ignored.
std::string ignoring_clause(const std::vector<std::string>& ignored);

}  // namespace inspector
