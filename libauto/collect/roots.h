// A zone's roots, in a pause.
#pragma once

#include "libauto/collect/zone.h"
#include "libauto/threads/world.h"

namespace libauto {

// Reads the drop-in's GC_no_dls into the zone's flags, which collections and inspectors go by.
void publish_module_data_flag(Zone& zone);

// Call first. False, after a line that says so, if a thread runs on a stack whose bounds we do not
// know: then the roots cannot be found.
bool prepare_roots(Zone& zone, const WorldStopped& world);

// Stacks, registers, and thread storage if the zone's settings make that a root.
void for_each_thread_root(Zone& zone, const WorldStopped& world, FunctionRef<void(Range)> visit);

enum class Retained { kNone, kYoung, kAll };
// Visits all other roots. Some are ranges to scan. The rest are single values, each with the slot
// that holds it, or 0 if there is none.
void for_each_shared_root(Zone& zone, const WorldStopped& world, Retained retained,
                          FunctionRef<void(Range)> visit_range,
                          FunctionRef<void(Address value, Address slot)> visit_value);

}  // namespace libauto
