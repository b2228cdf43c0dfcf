// Checking mode: trace again, slowly and from scratch, and abort if a reachable block was missed.
#pragma once

#include "libauto/collect/zone.h"
#include "libauto/threads/world.h"

namespace libauto {

// When marking has ended.
void check_marks(Zone& zone, const WorldStopped& world);
// When the caller has traced its local blocks.
void check_local_trace(Mutator& mutator, const WorldStopped& world);

}  // namespace libauto
