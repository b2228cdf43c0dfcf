// Tells a debugger about the blocks that it watches, and the store log about stores. Nothing here
// may be called in a Busy section, unless it says so: the heap must be whole when a debugger stops.
#pragma once

#include "libauto/collect/zone.h"
#include "libauto/heap/store_log.h"

namespace libauto {

// A set of watches, with a bit for each.
using Watches = std::uint32_t;

inline Watches all_watches() {
  return peek(published.history.death_watches) | peek(published.history.store_switch.watches);
}

// The watches on those of the zone's blocks for which `test` holds. Also in a Busy section.
Watches watches_where(const Zone& zone, FunctionRef<bool(const Cell&)> test);

// Reports that the blocks are dead, and ends their watches. Those in `kept` go on being watched.
void report_deaths(Watches dead, format::Ending ending, Watches kept = 0);

// The number of the site to log for a store whose call returns to `caller`, or 0 if the log is off.
std::uint32_t store_site(Address caller);

// Call these after the store, if traces_stores(). The first is for a reference of any kind, and
// only reports. The others also log.
void report_reference(format::EventKind kind, Address slot, Address value);
void trace_store(Address slot, Address value, Address caller);
void trace_copy(Range destination, Address source, Address caller);

}  // namespace libauto
