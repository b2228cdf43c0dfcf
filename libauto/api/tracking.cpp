// Entry points: collection checking, which tracks the blocks that a program expects to die.
#include "libauto/collect/barrier.h"
#include "libauto/collect/mutators.h"
#include "libauto/os/log.h"

using namespace libauto;

boolean_t auto_zone_enable_collection_checking(auto_zone_t* zone) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  ++tables.tracking_depth;
  return true;
}

void auto_zone_disable_collection_checking(auto_zone_t* zone) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  if (tables.tracking_depth == 0 || --tables.tracking_depth > 0) return;
  tables.notes.for_each(Entries::kAll, [&](format::BlockNote& note) {
    note.tracked = 0;
    tables.tidy(note);
  });
}

void auto_zone_track_pointer(auto_zone_t* zone, void* pointer) {
  Mutator& mutator = mutator_for(zone_of(zone));
  ReferenceTables& tables = mutator.zone.references;
  const DataLock lock(tables.monitor);
  const Cell block = find_block_start(zone_of(zone), address_of(pointer));
  if (tables.tracking_depth == 0 || !block || is_garbage(mutator.zone, block)) return;
  admit_to_tables(mutator, block);
  format::BlockNote& note = tables.notes.find_or_add({block.address});
  note.tracked = std::max(note.tracked, 1U);
}

void auto_zone_enumerate_uncollected(auto_zone_t* zone,
                                     auto_zone_collection_checking_callback_t callback,
                                     void* context) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  // We fetch one note at a time. Then the callback runs with no lock held, and our stack keeps its
  // block alive.
  for (Address next = 0;;) {
    format::BlockNote note{};
    Cell block;
    {
      const DataLock lock(tables.monitor);
      const format::BlockNote* found = tables.notes.first_in(next, kLastAddress);
      if (found == nullptr) return;
      note = *found;
      block = find_block_start(zone_of(zone), note.block);
      if (block && is_garbage(zone_of(zone), block)) block = {};
    }
    next = note.block + 1;
    if (!block || note.tracked <= 1) continue;
    auto_zone_collection_checking_info info{block.has(format::kObject), note.tracked - 1};
    if (callback != nullptr) {
      callback(pointer_to(note.block), &info, context);
    } else {
      log_line("tracked %s %#lx has survived %zu collections: ask `gc roots` why",
               info.is_object != 0 ? "object" : "block", note.block, info.survived_count);
    }
  }
}
