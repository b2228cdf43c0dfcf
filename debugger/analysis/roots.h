// Why one block is alive, or why it will be freed.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "debugger/analysis/references.h"
#include "debugger/analysis/unscanned_holders.h"
#include "debugger/analysis/view.h"

namespace inspector {

struct RootsOptions {
  std::uint64_t max_paths = 0;
  PathLimits path_limits;
  bool wants_retained_size = false;
  // Says how many of the paths the caller has room for. If it is set, the other roots are tallied.
  std::function<std::size_t(std::span<const ExplainedPath>)> count_shown;
};

struct RootsOfBlock {
  BlockFacts facts;
  Certainty certainty;
  std::uint64_t root_count = 0;

  // If there are roots:
  std::vector<ExplainedPath> paths;  // By rank of root, and within a rank the shortest first.
  std::size_t paths_shown = 0;
  Tally other_roots;
  bool only_doubtful = false;  // Every path has a doubtful step.
  // The block is local to a thread, whose own collections will not see what holds it.
  bool freed_by_its_thread = false;

  // If there are none:
  bool is_survivor = false;  // See RootlessSurvivors.
  std::string freed_by;
  std::uint64_t garbage_leading_here = 0;
  std::uint64_t weak_slots = 0;
  UnscannedHolders holders;
  std::optional<ExplainedPath> from_garbage;  // To a chunk of malloc memory.
};

RootsOfBlock find_roots_of(View& view, BlockId block, const RootsOptions& options);

}  // namespace inspector
