// The analysis behind finalizers: why each finalizer has not run.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "debugger/analysis/explained_path.h"
#include "debugger/analysis/view.h"
#include "debugger/heap/finalizers.h"

namespace inspector {

// Those that are likeliest to be faults come first.
enum class Wait : std::uint8_t {
  kRunning,
  kOnCycle,  // Of ordered finalizers, each of which waits for the others.
  kPointsToItself,
  kBehindCycle,  // Such a cycle keeps its block alive.
  kOwnData,
  kQueued,
  kCondemned,
  kOtherFinalizer,  // Another finalizer's data, or a block in the queue, keeps its block alive.
  kReachable,
  kUnknown,        // No path was found, but the heap has blind spots.
  kBehindOrdered,  // Its block is garbage, but an ordered finalizer's block leads to it.
  kCollection,
};

struct WaitingFinalizer {
  Finalizer finalizer;
  Wait wait = Wait::kCollection;
};

// Finalizers that wait for the same reason, and have the same function and type of block.
struct FinalizerGroup {
  WaitingFinalizer first;
  std::string type;
  std::uint64_t count = 0;
};

struct FinalizerWaits {
  std::vector<WaitingFinalizer> all;   // In the order of their waits.
  std::vector<FinalizerGroup> groups;  // Likewise, and then the largest first.
  std::string queue_waits_for;
};

// Throws Error if the heap does not know its finalizers.
FinalizerWaits find_finalizer_waits(View& view, std::optional<std::uint32_t> zone);
// The path that shows the reason, if it has one: from a root, round the cycle, or from the data.
std::optional<ExplainedPath> explain_wait(View& view, const WaitingFinalizer& waiting);
// Where a running finalizer's thread stands, innermost first, out to the finalizer's own function.
std::vector<SourceLocation> calls_in(Session& session, const Finalizer& running);

}  // namespace inspector
