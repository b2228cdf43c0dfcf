// The end of a dead block: its finalizer, and what the tables say about it.
#pragma once

#include "libauto/collect/zone.h"

namespace libauto {

// Whether the block is an object, and either its type or the zone has a finalizer for it.
bool has_finalizer(const Zone& zone, const Cell& block);
// Whether dead objects are kept for run_due_finalizers(): the program has asked, or is exiting, or
// there is a backlog.
bool defers_finalizers(const Zone& zone);
// kYoung leaves out the spans that can hold only old blocks.
enum class Objects { kAll, kYoung };
void for_each_object(const Zone& zone, Objects which, FunctionRef<void(const Cell&)> visit);

// A heap collection calls these for its garbage, in this order. finalize_objects() stops early if
// the process is exiting, and the garbage must then stay as it is.
bool has_dead_objects(const Zone& zone);
Vector<Address> list_dead_objects(Zone& zone);
void finalize_objects(Zone& zone, const Vector<Address>& objects);
void forget_garbage(Zone& zone, Entries which);  // Drops what the tables say about it.

// For a table of condemned blocks whose finalizers have run. Freeing takes the entry out of the
// table, and needs a Busy section. It returns the bytes that it freed: none for a zombie.
void settle_resurrections_among(Zone& zone, const Table<Address>& condemned);
std::size_t free_condemned_block(Zone& zone, Table<Address>& condemned, const Address& entry,
                                 format::Ending ending);

// Finalizes and frees the garbage of a local collection, and adds it to `freed`.
void finalize_condemned(Mutator& mutator, format::Ending ending, Census& freed);
// Runs the finalizers that collections have queued for the program. Returns how many it ran.
std::size_t run_due_finalizers(Zone& zone, FinalizerWatch* watch = nullptr);

}  // namespace libauto
