// One path for every reachable block: from a lasting root if there is one, and from a stack or
// register only otherwise. So a stale word never hides the global that is to blame.
#pragma once

#include "debugger/graph/paths.h"

namespace inspector {

class LastingPaths {
 public:
  // Both must outlive it.
  LastingPaths(const Graph& graph, const Reachability& reachability, Progress& progress)
      : graph_(graph),
        lasting_graph_(graph.without({.ignores_root = is_transient}, progress)),
        lasting_(lasting_graph_, progress),
        all_(reachability) {}

  const Graph& graph() const { return graph_; }
  // Each starts from more roots than the one before, and a block's path is from the first that has
  // it.
  std::vector<const Reachability*> searches() const { return {&lasting_, &all_}; }

  // As in Reachability.
  BlockId parent(BlockId block) const { return search_for(block).parent(block); }
  const Root* root_of(BlockId block) const { return search_for(block).root_of(block); }
  Path path(BlockId block) const { return search_for(block).path(block); }

  static bool is_transient(const Root& root) {
    return root.kind == RootKind::kStack || root.kind == RootKind::kRegister;
  }

 private:
  const Reachability& search_for(BlockId block) const {
    return lasting_.reachable(block) ? lasting_ : all_;
  }

  const Graph& graph_;
  Graph lasting_graph_;
  Reachability lasting_;
  const Reachability& all_;
};

}  // namespace inspector
