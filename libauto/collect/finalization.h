// The end of a dead block: its finalizer, and what the tables say about it.
#pragma once

#include "libauto/collect/zone.h"

namespace libauto {

// Whether it is an object, and there is something to call for it.
bool has_finalizer(const Zone& zone, const Cell& block);
// Whether dead objects are kept for run_due_finalizers(): the program has asked, or is exiting.
bool defers_finalizers(const Zone& zone);
void for_each_object(const Zone& zone, FunctionRef<void(const Cell&)> visit);

// For the garbage of a heap collection, in this order. The second stops early once the process is
// exiting, and then the garbage must stay.
bool has_dead_objects(const Zone& zone);
void finalize_dead_objects(Zone& zone);
void forget_garbage(Zone& zone);  // Drops what the tables say about it.

// For the garbage of a local collection. Frees it, and adds that to `freed`.
void finalize_condemned(Mutator& mutator, Census& freed);
// Those that a collection queued for the program to run. Returns how many.
std::size_t run_due_finalizers(Zone& zone);

}  // namespace libauto
