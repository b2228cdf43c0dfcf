// The analysis behind top: which variables and blocks keep the most alive, and where it piles up.
#pragma once

#include <optional>
#include <vector>

#include "debugger/analysis/explained_path.h"
#include "debugger/analysis/rootless_survivors.h"
#include "debugger/analysis/type_rows.h"
#include "debugger/analysis/view.h"

namespace inspector {

// A variable with all that only it reaches, or blocks of one type that several variables reach.
struct TopHolder {
  std::optional<RootLabel> variable;
  std::uint64_t top_blocks = 0;  // How many of its blocks no other block dominates.
  BlockLabel largest;            // The largest of those.
  Retained retained;

  // From a root to the block where the bytes pile up. If they are spread over many top blocks, no
  // one block stands for them, and it leads to the largest.
  ExplainedPath path;
  bool is_spread = false;
  Retained accumulated;             // By the block at the end of the path.
  std::vector<TypeShare> contents;  // The largest few.
  // The types that the block at the end of the path holds directly, or as a container's elements,
  // each with all that its blocks keep alive. Only those with a fair share are listed.
  std::vector<TypeShare> parts;
};

struct TopHolders {
  std::uint64_t count = 0;
  Retained reachable;
  std::vector<TopHolder> largest;
  RootlessSurvivors survivors;
  Amount left_out;  // The blocks that are reachable only through what the view ignores.
};

TopHolders find_top_holders(View& view, std::optional<std::uint32_t> zone, std::uint64_t limit,
                            const PathLimits& path_limits);

}  // namespace inspector
