// What must happen before a pointer is stored where others can find it. These functions run in one
// Busy section with the store, so no pause falls between a check, the store and its card.
// barrier.cpp opens with the argument that this loses no block.
#pragma once

#include "libauto/collect/zone.h"

namespace libauto {

// Makes a local block global, with every local block that it reaches. Another thread's is only
// reported.
void escape(Mutator& mutator, const Cell& block);
// During marking, makes a global block survive it.
void enliven(Mutator& mutator, const Cell& block);

// Before `target` is put anywhere but in a block or on the caller's stack: escapes and enlivens it.
// Returns false, having done neither, if it is garbage.
bool expose(Mutator& mutator, const Cell& target);
// The same for a root, an association or a weak slot, where garbage is a resurrection.
bool expose_or_report(Mutator& mutator, const Cell& target, const char* place);

// Before a table names the block. A local collection does not look in the tables, so it escapes.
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

// Between these, stores into local blocks take the slow path too. They nest.
void watch_barriers(Zone& zone);
void stop_watching_barriers(Zone& zone);

}  // namespace libauto
