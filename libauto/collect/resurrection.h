// The attempts of finalizers to bring garbage back.
#pragma once

#include "libauto/collect/zone.h"

namespace libauto {

// Garbage was stored in `place`. An object will become a zombie, and not be freed.
void report_resurrection(Zone& zone, const Cell& block, const char* place);
// Garbage was retained, which is fine if it is released before the finalizers end.
void note_retained_garbage(Zone& zone, const Cell& block);

// Call this once a collection's finalizers have run. It decides what becomes of each resurrected
// block for which `is_ours` says that it was this collection's garbage.
void settle_resurrections(Zone& zone, FunctionRef<bool(const Cell&)> is_ours);

}  // namespace libauto
