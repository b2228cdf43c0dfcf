// Entry points: weak references.
#include "libauto/api/runtime_support.h"
#include "libauto/collect/barrier.h"
#include "libauto/collect/mutators.h"
#include "libauto/os/assertions.h"
#include "libauto/os/modules.h"
#include "libauto/threads/thread_roots.h"

using namespace libauto;
using format::WeakForm;

namespace {

// Replaces the slot's registration. Returns what it should hold. With the references' monitor.
Address register_weak(Mutator& mutator, Address slot, Address value, Address callback,
                      WeakForm form) {
  Zone& zone = mutator.zone;
  zone.references.weak_slots.remove(slot);
  const Cell target = find_block(zone, value);
  if (!target) return value;
  const Cell holder = find_block(zone, slot);
  if (holder && is_garbage(zone, holder)) return 0;
  if (is_garbage(zone, target)) {
    expose_or_report(mutator, target, "a weak slot");
    return 0;
  }
  admit_to_tables(mutator, target);
  if (holder) admit_to_tables(mutator, holder);
  zone.references.weak_slots.add({slot, value, callback, form, !holder && is_in_module(slot)});
  return value;
}

// The caller loads the slot and calls this in one Busy section. Slots are cleared only in a pause,
// so the block cannot be found dead between that load and the moment when the caller's registers
// hold it.
void* read_weak(Mutator& mutator, Address value) {
  LIBAUTO_ASSERT(is_busy());
  if (const Cell target = find_block(mutator.zone, value)) enliven(mutator, target);
  keep_visible(value);
  return pointer_to(value);
}

// This is out of line so that no copy of the un-negated pointer stays in the caller's frame, where
// it would keep the block alive.
[[gnu::noinline]] Zone* zone_of_hidden(const uintptr_t* slot) {
  return zone_numbered(zone_number_at(-load(*slot)));
}

}  // namespace

void auto_assign_weak_reference(auto_zone_t* zone, const void* value, const void** slot,
                                auto_weak_callback_block_t* callback) {
  if (slot == nullptr)
    return auto_error(zone, "auto_assign_weak_reference needs a slot for", value);
  Mutator& mutator = mutator_for(zone_of(zone), true);
  if (is_in_own_stack(mutator.thread, address_of(slot)) ||
      is_in_fake_frame(mutator.thread, address_of(slot))) {
    *slot = value;
    return;
  }
  const DataLock lock(mutator.zone.references.monitor);
  write_word(address_of(slot), register_weak(mutator, address_of(slot), address_of(value),
                                             address_of(callback), WeakForm::kPlain));
}

void* auto_read_weak_reference(auto_zone_t* zone, void** slot) {
  if (slot == nullptr) return nullptr;
  Mutator& mutator = mutator_for(zone_of(zone), true);
  const Busy busy(mutator.thread, format::kInBarrier);
  return read_weak(mutator, read_word(address_of(slot)));
}

void** auto_weak_find_first_referrer(auto_zone_t* zone, void** from, unsigned long words) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const Address begin = address_of(from);
  const Address end = begin + std::min(words, (kLastAddress - begin) / kWordBytes) * kWordBytes;
  const DataLock lock(tables.monitor);
  return pointer_to<void*>(tables.weak_slots.first_slot_in({begin, end}));
}

void auto_assign_hidden_weak_reference(const void* value, uintptr_t* slot) {
  Zone* zone = zone_numbered(zone_number_at(address_of(value)));
  if (Zone* previous = zone_of_hidden(slot); previous != nullptr && previous != zone) {
    ReferenceTables& tables = mutator_for(*previous).zone.references;
    const DataLock lock(tables.monitor);
    tables.weak_slots.remove(address_of(slot));
    publish(*slot, 0);
  }
  if (zone == nullptr) return publish(*slot, -address_of(value));
  Mutator& mutator = mutator_for(*zone);
  const DataLock lock(zone->references.monitor);
  publish(*slot,
          -register_weak(mutator, address_of(slot), address_of(value), 0, WeakForm::kNegated));
}

// The loads of the slot pair with the release stores that assign it and that clear it.
void* auto_read_hidden_weak_reference(const uintptr_t* slot) {
  for (;;) {
    const uintptr_t hidden = load(*slot);
    Zone* zone = zone_of_hidden(&hidden);
    Mutator* mutator = zone != nullptr ? &mutator_for(*zone) : nullptr;
    // The value is in no zone: either it is no block, or its block has died and its page was freed.
    // In the second case the slot was cleared first, so an unchanged slot means the first.
    if (mutator == nullptr && load(*slot) == hidden) return pointer_to(-hidden);
    if (mutator == nullptr) continue;
    const Busy busy(mutator->thread, format::kInBarrier);
    if (load(*slot) == hidden) return read_weak(*mutator, -hidden);
  }
}

bool auto_private_set_disappearing_link(auto_zone_t* zone, void** slot, const void* block,
                                        WeakForm form) {
  Mutator& mutator = mutator_for(zone_of(zone));
  const DataLock lock(mutator.zone.references.monitor);
  const format::WeakEntry* earlier = mutator.zone.references.weak_slots.find(address_of(slot));
  const bool was_registered = earlier != nullptr && earlier->form == form;
  if (was_registered || block != nullptr) {
    register_weak(mutator, address_of(slot), address_of(block), 0, form);
  }
  return was_registered;
}

auto_private_move auto_private_move_disappearing_link(auto_zone_t* zone, void** from, void** to,
                                                      WeakForm form) {
  Mutator& mutator = mutator_for(zone_of(zone));
  WeakTable& table = mutator.zone.references.weak_slots;
  const DataLock lock(mutator.zone.references.monitor);
  const format::WeakEntry* entry = table.find(address_of(from));
  if (entry == nullptr || entry->form != form) return auto_private_move::kNotFound;
  if (from == to) return auto_private_move::kMoved;
  if (table.find(address_of(to)) != nullptr) return auto_private_move::kOccupied;
  const Address value = entry->value;
  table.remove(address_of(from));
  register_weak(mutator, address_of(to), value, 0, form);
  return auto_private_move::kMoved;
}
