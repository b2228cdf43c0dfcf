// Sums up a whole heap for the HTML report.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "debugger/analysis/explained_path.h"
#include "debugger/analysis/growth.h"
#include "debugger/analysis/memory_account.h"
#include "debugger/analysis/merged_paths.h"
#include "debugger/analysis/retention_tree.h"

namespace inspector {

struct Overview {
  struct Type {
    std::string name;
    Amount amount;
    Retained retained;
    // These three are filled only for the first types, since each takes a search.
    std::vector<Branch> paths;
    std::uint64_t paths_omitted = 0;
    std::vector<ExplainedPath> samples;
  };

  std::string checkpoint;
  Amount reachable;
  std::vector<Type> types;  // The most retained bytes first, those of malloc memory included.
  std::vector<RetentionNode> tree;
  std::optional<MemoryAccount> memory;  // Not for a snapshot.
  std::string growth_since;             // Empty if there is nothing to compare with.
  Growth growth;
};

// Without its checkpoint and growth, which only the caller knows.
Overview take_overview(View& view);

}  // namespace inspector
