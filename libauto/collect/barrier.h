// What must happen before a pointer is stored where others can find it. These functions run in one
// Busy section with the store, so no pause falls between a check, the store and its card.
// barrier.cpp opens with the argument that this loses no block.
#pragma once

#include "libauto/collect/zone.h"

namespace libauto {

// Makes a local block global, with every local block that it reaches. If the block is another
// thread's, it only logs that misuse.
void escape(Mutator& mutator, const Cell& block);
// If the zone is marking, marks a global block and queues it to be scanned, so that it survives.
void enliven(Mutator& mutator, const Cell& block);

// Before `target` is put anywhere but in a block or on the caller's stack: escapes and enlivens it.
// Returns false, having done neither, if it is garbage.
bool expose(Mutator& mutator, const Cell& target);
// As expose(), for a root, an association or a weak slot. Putting garbage there is reported as a
// resurrection.
bool expose_or_report(Mutator& mutator, const Cell& target, const char* place);

// Call this before a table gets an entry about the block. It makes the block global, because a
// local collection would free it without looking in the tables.
void admit_to_tables(Mutator& mutator, const Cell& block);

enum class GarbageStore { kReport, kIgnore };
// Before `target` is stored in a slot of `holder`.
void prepare_store(Mutator& mutator, const Cell& holder, Address slot, const Cell& target,
                   GarbageStore garbage = GarbageStore::kReport);

enum class Place { kBlock, kStack, kElsewhere, kNoPointer };
// Before any store of `value` in `slot`. Returns where the slot is, if the value is in a block.
Place prepare_store(Mutator& mutator, Address slot, Address value);

// Before `bytes` are copied to `destination`, which is in `holder` unless that is empty.
void prepare_copy(Mutator& mutator, const Cell& holder, Address destination, Address source,
                  std::size_t bytes);

// Between these two calls every store takes the slow path, even into a local block. They nest.
void watch_barriers(Zone& zone);
void stop_watching_barriers(Zone& zone);

}  // namespace libauto
