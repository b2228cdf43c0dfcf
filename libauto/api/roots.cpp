// Entry points: roots, and the stores that may make one.
#include "libauto/collect/barrier.h"
#include "libauto/collect/mutators.h"
#include "libauto/os/assertions.h"
#include "libauto/os/modules.h"
#include "libauto/threads/thread_roots.h"

using namespace libauto;

namespace {

enum class LaterStores { kPlain, kThroughCollector };

// In a Busy section, which the store must be in too.
void prepare_root(Mutator& mutator, Address slot, Address value, LaterStores stores) {
  LIBAUTO_ASSERT(is_busy());
  Zone& zone = mutator.zone;
  const Cell target = find_block(zone, value);
  const Cell holder = find_block(zone, slot);
  if (target && expose_or_report(mutator, target, "a root") && holder) {
    // The slot is in a block, and may stop being a root, so it needs the ordinary barrier as well.
    prepare_store(mutator, holder, slot, target);
  }
  if (holder) admit_to_tables(mutator, holder);
  const DataLock lock(zone.references.monitor);
  format::RootEntry& root = zone.references.roots.find_or_add({slot, is_in_module(slot)});
  root.has_barrier = stores == LaterStores::kThroughCollector;
}

}  // namespace

void auto_zone_add_root(auto_zone_t* zone, void* slot, void* value) {
  if (slot == nullptr) return auto_error(zone, "auto_zone_add_root needs a slot for", value);
  Mutator& mutator = mutator_for(zone_of(zone));
  const Busy busy(mutator.thread, format::kInBarrier);
  prepare_root(mutator, address_of(slot), address_of(value), LaterStores::kPlain);
  write_word(address_of(slot), address_of(value));
}

void auto_zone_store_root(auto_zone_t* zone, void* slot, void* value) {
  if (slot == nullptr) return auto_error(zone, "auto_zone_store_root needs a slot for", value);
  Mutator& mutator = mutator_for(zone_of(zone));
  // We store under the monitor. Otherwise ReferenceTables::settle() could find the entry recent and
  // the old value still there, and the next generational collection would skip the new value.
  const DataLock lock(mutator.zone.references.monitor);
  prepare_root(mutator, address_of(slot), address_of(value), LaterStores::kThroughCollector);
  write_word(address_of(slot), address_of(value));
}

void auto_zone_remove_root(auto_zone_t* zone, void* slot) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  if (const format::RootEntry* root = tables.roots.find(address_of(slot)))
    tables.roots.remove(*root);
}

void auto_zone_root_write_barrier(auto_zone_t* zone, void* slot, void* value) {
  Mutator& mutator = mutator_for(zone_of(zone), true);
  if (mutator.zone.references.is_global_data(address_of(slot)))
    return auto_zone_add_root(zone, slot, value);
  const Busy busy(mutator.thread, format::kInBarrier);
  const Cell target = find_block(mutator.zone, address_of(value));
  if (target && !is_in_own_stack(mutator.thread, address_of(slot))) expose(mutator, target);
  prepare_store(mutator, address_of(slot), address_of(value));
  write_word(address_of(slot), address_of(value));
}

void auto_zone_register_datasegment(auto_zone_t* zone, void* address, size_t size) {
  if (address == nullptr) return;
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  tables.data_segments.find_or_add({address_of(address), address_of(address) + size});
}

void auto_zone_unregister_datasegment(auto_zone_t* zone, void* address, size_t size) {
  const Range range{address_of(address), address_of(address) + size};
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  tables.data_segments.remove_all_in({range.begin, 0}, {range.end, 0});
  tables.forget_memory(range);
}

boolean_t auto_zone_atomicCompareAndSwap(auto_zone_t* zone, void* expected, void* value,
                                         void* volatile* slot, boolean_t is_global,
                                         boolean_t /*fence*/) {
  Mutator& mutator = mutator_for(zone_of(zone), true);
  const Busy busy(mutator.thread, format::kInBarrier);
  if (is_global != 0) {
    prepare_root(mutator, address_of(slot), address_of(value), LaterStores::kPlain);
  } else if (const Cell target = find_block(mutator.zone, address_of(value))) {
    expose(mutator, target);
    prepare_store(mutator, address_of(slot), address_of(value));
  }
  return compare_and_swap(*const_cast<void**>(slot), expected, value);
}

boolean_t auto_zone_atomicCompareAndSwapPtr(auto_zone_t* zone, void* expected, void* value,
                                            void* volatile* slot, boolean_t fence) {
  mutator_for(zone_of(zone), true);
  return auto_zone_atomicCompareAndSwap(zone, expected, value, slot,
                                        zone_of(zone).references.is_global_data(address_of(slot)),
                                        fence);
}
