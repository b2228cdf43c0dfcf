// Sums up a whole heap for the HTML report.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "debugger/analysis/growth.h"
#include "debugger/analysis/retention_tree.h"

namespace inspector {

struct Overview {
  struct Type {
    std::string name;
    Amount amount;
    Retained retained;
  };

  std::string checkpoint;
  Amount reachable;
  std::vector<Type> types;  // The most retained bytes first, those of malloc memory included.
  std::vector<RetentionNode> tree;
  std::string growth_since;  // Empty if there is nothing to compare with.
  Growth growth;
};

// Without its checkpoint and growth, which only the caller knows.
Overview take_overview(View& view);

}  // namespace inspector
