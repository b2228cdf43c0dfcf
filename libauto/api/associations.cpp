// Entry points: associations and their hashes.
#include <sys/auxv.h>

#include "libauto/collect/barrier.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/watches.h"
#include "libauto/os/assertions.h"
#include "libauto/os/modules.h"

using namespace libauto;

namespace {

// Returns whether the owner is a block or global data, and so may go in the tables. A block becomes
// global. The caller holds the references' monitor.
bool admit_owner(Mutator& mutator, Address owner) {
  LIBAUTO_ASSERT(mutator.zone.references.guard.admits_caller());
  if (const Cell block = find_block_start(mutator.zone, owner)) {
    admit_to_tables(mutator, block);
    return true;
  }
  return mutator.zone.references.is_global_data(owner);
}

void report_bad_owner(auto_zone_t* zone, void* owner) {
  auto_error(zone, "the owner of an association is neither a block nor global data", owner);
  auto_zone_association_error(owner);
}

// In a Busy section, for a value that is handed to the program.
void* read_value(Mutator& mutator, Address value) {
  LIBAUTO_ASSERT(is_busy());
  if (const Cell target = find_block(mutator.zone, value)) enliven(mutator, target);
  return pointer_to(value);
}

// SplitMix64 over a counter, from the kernel's random bytes: different for each call, and never 0.
std::uint64_t next_hash() {
  static std::uint64_t count;
  std::uint64_t mixed = read_word(getauxval(AT_RANDOM) + kWordBytes) * 0x2545f4914f6cdd1d >> 32;
  mixed += add(count, 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
  mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
  return std::max<std::uint64_t>(mixed ^ mixed >> 31, 1);
}

}  // namespace

void auto_zone_set_associative_ref(auto_zone_t* zone, void* owner, void* key, void* value) {
  Mutator& mutator = mutator_for(zone_of(zone), true);
  auto& associations = mutator.zone.references.associations;
  const format::AssociationEntry entry{address_of(owner), address_of(key), address_of(value),
                                       is_in_module(address_of(owner))};
  bool is_admitted = false;
  {
    const DataLock lock(mutator.zone.references.monitor);
    is_admitted = admit_owner(mutator, entry.owner);
    if (is_admitted) {
      const Cell target = find_block(mutator.zone, entry.value);
      const Cell holder = find_block(mutator.zone, entry.owner);
      if (target && holder && is_garbage(mutator.zone, holder)) {
        expose(mutator, target);
      } else if (target) {
        expose_or_report(mutator, target, "an association");
      }
      if (value != nullptr) {
        publish(associations.find_or_add(entry).value, entry.value);
      } else if (const auto* existing = associations.find(owner_key(entry))) {
        associations.remove(*existing);
      }
    }
  }
  if (!is_admitted) return report_bad_owner(zone, owner);
  report_reference(format::EventKind::kAssociation, entry.owner, entry.value);
}

void* auto_zone_get_associative_ref(auto_zone_t* zone, void* owner, void* key) {
  Mutator& mutator = mutator_for(zone_of(zone), true);
  const DataLock lock(mutator.zone.references.monitor);
  const auto* entry =
      mutator.zone.references.associations.find({address_of(owner), address_of(key)});
  return entry != nullptr ? read_value(mutator, entry->value) : nullptr;
}

void auto_zone_erase_associative_refs(auto_zone_t* zone, void* owner) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  tables.associations.remove_all_in({address_of(owner), 0}, {address_of(owner) + 1, 0});
  if (format::BlockNote* note = tables.notes.find(address_of(owner))) {
    note->hash = 0;
    tables.tidy(*note);
  }
}

size_t auto_zone_get_associative_hash(auto_zone_t* zone, void* owner) {
  Mutator& mutator = mutator_for(zone_of(zone));
  {
    const DataLock lock(mutator.zone.references.monitor);
    if (admit_owner(mutator, address_of(owner))) {
      format::BlockNote& note = mutator.zone.references.notes.find_or_add({address_of(owner)});
      if (note.hash == 0) note.hash = next_hash();
      return note.hash;
    }
  }
  report_bad_owner(zone, owner);
  return 0;
}

// We fetch one entry at a time. Then `visit` runs with no lock held, and our stack keeps its owner
// and value alive.
void auto_zone_enumerate_associative_refs(auto_zone_t* zone, void* key,
                                          boolean_t (*visit)(void* owner, void* value,
                                                             void* context),
                                          void* context) {
  Mutator& mutator = mutator_for(zone_of(zone));
  const auto& associations = mutator.zone.references.associations;
  for (Address next = 0; visit != nullptr;) {
    void* owner = nullptr;
    void* value = nullptr;
    {
      const DataLock lock(mutator.zone.references.monitor);
      const auto* entry = associations.first_in({next, 0}, {kLastAddress, 0});
      if (entry == nullptr) return;
      next = entry->owner + 1;
      entry = associations.find({entry->owner, address_of(key)});
      if (entry == nullptr) continue;
      const Cell holder = find_block(mutator.zone, entry->owner);
      if (holder && is_garbage(mutator.zone, holder)) continue;
      owner = read_value(mutator, entry->owner);
      value = read_value(mutator, entry->value);
    }
    if (visit(owner, value, context) == 0) return;
  }
}
