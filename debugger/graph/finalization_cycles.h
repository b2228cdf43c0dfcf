// Finds the cycles of ordered finalizers. Each finalizer on one waits for the others, so the
// collector keeps the cycle, and all that it leads to, for ever: it acts as a root.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "debugger/graph/adjacency.h"

namespace inspector {

// The `detail` of such a root. Snapshots store it, so it must stay as it is.
inline constexpr std::string_view kFinalizationCycle = "a finalization cycle, which is never freed";

inline bool is_finalization_cycle(const Root& root) {
  return root.kind == RootKind::kFinalizer && root.detail == kFinalizationCycle;
}

// One root for each cycle that none of `other_roots` leads to, in the order of their blocks.
std::vector<Root> find_finalization_cycles(const Heap& heap, const Adjacency& edges,
                                           std::span<const Root> other_roots, Progress& progress);

}  // namespace inspector
