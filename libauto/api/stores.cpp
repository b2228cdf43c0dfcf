// Entry points: the barriers of stores into blocks.
#include <cstring>

#include "libauto/api/caller.h"
#include "libauto/collect/barrier.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/watches.h"
#include "libauto/os/log.h"
#include "libauto/references/sites.h"
#include "libauto/threads/thread_roots.h"

using namespace libauto;

namespace {

[[gnu::always_inline]] inline Place store(Mutator& mutator, Address slot, Address value) {
  const Busy busy(mutator.thread, format::kInBarrier);
  const Place place = prepare_store(mutator, slot, value);
  write_word(slot, value);
  return place;
}

// A fiber's stack, or a frame that AddressSanitizer has moved.
bool is_on_other_stack(Mutator& mutator, Address slot) {
  if (is_in_fake_frame(mutator.thread, slot)) return true;
  ReferenceTables& tables = mutator.zone.references;
  if (tables.fiber_stacks.empty()) return false;
  const DataLock lock(tables.monitor);
  return tables.fiber_stack_at(slot).size() != 0;
}

[[gnu::noinline]] boolean_t store_slowly(Zone& zone, Address slot, Address value) {
  Mutator& mutator = mutator_for(zone, true);
  return store(mutator, slot, value) != Place::kElsewhere || is_on_other_stack(mutator, slot);
}

// This runs outside a Busy section, so a pause may come between its answer and the store. Case 6 in
// collect/barrier.cpp shows why that is safe.
[[gnu::always_inline]] inline bool needs_no_work(const Zone& zone, Address slot, Address value) {
  if (find_mutator(zone) == nullptr || peek(zone.barrier_watchers) != 0) return false;
  const CellFinder finder(zone.number);
  const Cell holder = finder.at(slot);
  const Life life = holder ? holder.life() : format::kFree;
  if (life == format::kLocal) [[likely]]
    return true;
  if (life == format::kFree) return false;
  if (!zone.has_barriers()) return true;
  const Cell target = finder.at(value);
  if (!target) return value == 0;
  const Life target_life = target.life();
  return target_life == peek(zone.marked_life) ||
         (target_life == format::kYoung && life == format::kYoung);
}

void report_stray_member(Zone& zone, const void* slot, const void* value) {
  if (zone.references.is_global_data(address_of(slot))) {
    return log_line(
        "a Member at %p is in global data, where a barriered zone would not keep %p alive: use a "
        "Root",
        slot, value);
  }
  log_line(
      "a Member at %p is neither in a block of zone \"%s\" nor on the stack, so it does not keep "
      "%p "
      "alive. Replace a std::vector of Members with an autogc::Array, a map or set with an "
      "autogc::HashMap or HashSet, and a std::function with an autogc::Function; or else use a "
      "Root",
      slot, zone.name, value);
}

[[gnu::noinline]] void store_anywhere(void* slot, const void* value) {
  Zone* zone = zone_numbered(zone_number_at(address_of(value)));
  if (zone == nullptr) return write_word(address_of(slot), address_of(value));
  Mutator& mutator = mutator_for(*zone);
  if (is_in_own_stack(mutator.thread, address_of(slot))) {
    return write_word(address_of(slot), address_of(value));
  }
  if (store(mutator, address_of(slot), address_of(value)) == Place::kElsewhere &&
      zone->has(format::kChecking) && !is_on_other_stack(mutator, address_of(slot))) {
    report_stray_member(*zone, slot, value);
    auto_zone_unscanned_store_error(slot, value);
  }
}

// The store log's own fast path, for the stores of optimised code that need no other work. Its
// caller must have been jumped to by the entry point, so that the program's frame is just above.
[[gnu::always_inline]] inline bool store_and_log(const Zone* zone, Address slot, Address value,
                                                 Address caller) {
  const Frame frame = frame_above(address_of(__builtin_frame_address(0)));
  const format::StoreSwitch setting = peek(published.history.store_switch);
  if (zone == nullptr || setting.watches != 0 || setting.log_depth == 0 ||
      frame.return_address != caller || !needs_no_work(*zone, slot, value)) {
    return false;
  }
  write_word(slot, value);
  if (value != 0) log_store(slot, value, number_site(frame, setting.log_depth));
  return true;
}

[[gnu::noinline]] boolean_t store_traced(Zone& zone, Address slot, Address value, Address caller) {
  if (store_and_log(&zone, slot, value, caller)) return true;
  const boolean_t is_held = store_slowly(zone, slot, value);
  trace_store(slot, value, caller);
  return is_held;
}

[[gnu::noinline]] void store_traced(void* slot, const void* value, Address caller) {
  const Zone* zone = zone_numbered(zone_number_at(address_of(slot)));
  if (store_and_log(zone, address_of(slot), address_of(value), caller)) return;
  store_anywhere(slot, value);
  trace_store(address_of(slot), address_of(value), caller);
}

void copy_with_barrier(Mutator& mutator, const Cell& holder, void* destination, const void* source,
                       std::size_t size) {
  Zone& zone = mutator.zone;
  const Address to = address_of(destination);
  const Cell from = find_block(zone, address_of(source));
  if (!holder && from && !from.has(format::kUnscanned) && zone.references.is_global_data(to)) {
    auto_error(zone.handle(), "copying a scanned block to global data, which is not scanned",
               destination);
    auto_zone_global_data_memmove_error();
  }
  const Busy busy(mutator.thread, format::kInBarrier);
  if (!holder || !is_local(holder.life()) || zone.is_marking()) {
    prepare_copy(mutator, holder, to, address_of(source), size);
  }
  std::memmove(destination, source, size);
}

}  // namespace

boolean_t auto_zone_set_write_barrier(auto_zone_t* handle, const void* slot, const void* value) {
  Zone& zone = zone_of(handle);
  if (traces_stores()) [[unlikely]]
    return store_traced(zone, address_of(slot), address_of(value), CALLER);
  if (!needs_no_work(zone, address_of(slot), address_of(value))) [[unlikely]] {
    return store_slowly(zone, address_of(slot), address_of(value));
  }
  write_word(address_of(slot), address_of(value));
  return true;
}

void auto_store_slowly(void* slot, const void* value) {
  if (traces_stores()) [[unlikely]]
    return store_traced(slot, value, CALLER);
  // The barrier is about the new value. Looking up the holder would often miss the cache.
  if (value == nullptr) return write_word(address_of(slot), 0);
  const Zone* zone = zone_numbered(zone_number_at(address_of(slot)));
  if (zone == nullptr || !needs_no_work(*zone, address_of(slot), address_of(value))) {
    return store_anywhere(slot, value);
  }
  write_word(address_of(slot), address_of(value));
}

void auto_store_unoptimised(void* slot, const void* value) {
  if (!traces_stores()) return auto_store_slowly(slot, value);
  store_anywhere(slot, value);
  trace_store(address_of(slot), address_of(value), CALLER);
}

void* auto_zone_write_barrier_memmove(auto_zone_t* handle, void* destination, const void* source,
                                      size_t size) {
  if (size == 0 || destination == source) return destination;
  Zone& zone = zone_of(handle);
  Mutator& mutator = mutator_for(zone, true);
  const Address to = address_of(destination);
  const Cell holder = find_block(zone, to);
  const bool is_scanned = holder && !holder.has(format::kUnscanned);
  if (is_scanned && size > holder.range().end - to) {
    auto_fatal("auto_zone_write_barrier_memmove: %zu bytes at %p overrun the %zu-byte block %#lx",
               size, destination, holder.bytes, holder.address);
  }
  const bool makes_references = holder ? is_scanned : !is_in_own_stack(mutator.thread, to);
  if (!zone.has_barriers() || !makes_references || is_in_own_stack(mutator.thread, to)) {
    // The source may be the only holder of what it points at until the copy is whole.
    std::memmove(destination, source, size);
    keep_visible(source);
  } else {
    copy_with_barrier(mutator, holder, destination, source, size);
  }
  if (traces_stores() && makes_references) [[unlikely]] {
    trace_copy({to, to + size}, address_of(source), CALLER);
  }
  return destination;
}

void auto_note_moved(void* destination, const void* source, size_t size) {
  if (peek(published.history.store_switch.log_depth) == 0) return;
  log_move({address_of(destination), address_of(destination) + size}, address_of(source), 0);
}

void auto_zone_write_barrier_range(auto_zone_t* handle, void* address, size_t size) {
  Zone& zone = zone_of(handle);
  if (!zone.has_barriers() && !traces_stores()) return;
  Mutator& mutator = mutator_for(zone, zone.has_barriers());
  const Address begin = address_of(address);
  {
    const Busy busy(mutator.thread, format::kInBarrier);
    const Cell holder = find_block(zone, begin);
    if (!holder || holder.has(format::kUnscanned)) return;
    size = std::min(size, holder.range().end - begin);
    if (zone.has_barriers() && (!is_local(holder.life()) || zone.is_marking())) {
      prepare_copy(mutator, holder, begin, begin, size);
    }
  }
  if (traces_stores()) [[unlikely]] {
    trace_copy({begin, begin + size}, begin, CALLER);
  }
}

// Pairs with the release store by which every barrier writes its slot.
void* auto_zone_strong_read_barrier(auto_zone_t* /*zone*/, void** slot) { return load(*slot); }

void auto_zone_share(auto_zone_t* zone, const void* pointer) {
  Mutator& mutator = mutator_for(zone_of(zone));
  const Busy busy(mutator.thread, format::kInBarrier);
  if (const Cell block = find_block(mutator.zone, address_of(pointer))) expose(mutator, block);
}
