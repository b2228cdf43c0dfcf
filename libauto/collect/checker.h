// Checking mode: trace again, slowly and from scratch, and abort if a reachable block was missed.
//
// Before it aborts, a collection puts the heap in a state that could hold between collections. The
// slot that was stored without a barrier then breaks a rule that `gc verify` checks.
#pragma once

#include <optional>

#include "libauto/collect/zone.h"
#include "libauto/threads/world.h"

namespace libauto {

struct MissedBlock {
  Address block;
  Address slot;  // What holds it; 0 for an association or a root that has no slot.
};

// Call this when marking has ended. It returns a reachable block that is unmarked, if there is one.
std::optional<MissedBlock> check_marks(Zone& zone, const WorldStopped& world);
// The same for a local collection, once the caller has traced its local blocks.
std::optional<MissedBlock> check_local_trace(Mutator& mutator, const WorldStopped& world);

[[noreturn]] void abort_for(Zone& zone, const char* collection, MissedBlock missed);

}  // namespace libauto
