// The end of a dead block: its finalizer, and what the tables say about it.
#pragma once

#include "libauto/collect/zone.h"

namespace libauto {

// Whether the block is an object, and either its type or the zone has a finalizer for it.
bool has_finalizer(const Zone& zone, const Cell& block);
// Whether dead objects are kept for run_due_finalizers(): the program has asked, or is exiting.
bool defers_finalizers(const Zone& zone);
// kYoung leaves out the spans that can hold only old blocks.
enum class Objects { kAll, kYoung };
void for_each_object(const Zone& zone, Objects which, FunctionRef<void(const Cell&)> visit);

// A heap collection calls these three for its garbage, in this order. finalize_dead_objects() stops
// early if the process is exiting, and the garbage must then stay as it is.
bool has_dead_objects(const Zone& zone);
void finalize_dead_objects(Zone& zone);
void forget_garbage(Zone& zone, Entries which);  // Drops what the tables say about it.

// Finalizes and frees the garbage of a local collection, and adds it to `freed`.
void finalize_condemned(Mutator& mutator, Census& freed);
// Runs the finalizers that collections have queued for the program. Returns how many it ran.
std::size_t run_due_finalizers(Zone& zone);

}  // namespace libauto
