// The collector's life in a process: its start, its zones, and fork.
#pragma once

#include "libauto/collect/zone.h"

namespace libauto {

// Guards the start, the stop signal's number, and the making of zones.
extern Monitor zones_monitor;

// Does nothing the second time.
void start_collector();
bool collector_has_started();
// Null if there are too many, or no address space.
Zone* create_zone(const char* name, std::uint32_t flags);

}  // namespace libauto
