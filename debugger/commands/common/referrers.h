// Finds the slots of other blocks that keep one block alive.
#pragma once

#include "debugger/graph/graph.h"

namespace inspector {

// Calls visit(reference) for each strong slot in a block that points into `target`.
template <typename Visit>
void for_each_referrer(const Graph& graph, BlockId target, Progress& progress, Visit visit) {
  const std::span<const BlockId> holders = graph.reverse(progress).of(target);
  for (std::size_t i = 0; i < holders.size(); ++i) {
    if (i > 0 && holders[i] == holders[i - 1]) continue;  // It has an edge for each slot.
    progress.step("finding referrers", double(i) / double(holders.size()));
    for (const Reference& slot : graph.references_between(holders[i], target)) visit(slot);
  }
}

}  // namespace inspector
