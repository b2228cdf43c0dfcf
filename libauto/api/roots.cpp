// Entry points: roots, and the stores that may make one.
#include "libauto/api/caller.h"
#include "libauto/collect/barrier.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/watches.h"
#include "libauto/os/assertions.h"
#include "libauto/os/modules.h"
#include "libauto/threads/thread_roots.h"

using namespace libauto;

namespace {

enum class LaterStores { kPlain, kThroughCollector };

// In a Busy section, which the store must be in too.
void prepare_root(Mutator& mutator, Address slot, Address value, LaterStores stores,
                  std::uint32_t site) {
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
  root.site = site;
  root.value_check = static_cast<std::uint16_t>(format::check_of(value));
}

void store_root(Mutator& mutator, Address slot, Address value, LaterStores stores, Address caller) {
  const std::uint32_t site = store_site(caller);
  {
    // We store under the monitor. Otherwise ReferenceTables::settle() could find the entry recent
    // and the old value still there, and the next generational collection would skip the new value.
    const DataLock lock(mutator.zone.references.monitor);
    prepare_root(mutator, slot, value, stores, site);
    write_word(slot, value);
  }
  report_reference(format::EventKind::kRootStore, slot, value);
}

bool swap_pointer(Mutator& mutator, void* expected, void* value, void* volatile* slot, bool is_root,
                  Address caller) {
  const std::uint32_t site = is_root ? store_site(caller) : 0;
  {
    const Busy busy(mutator.thread, format::kInBarrier);
    if (is_root) {
      prepare_root(mutator, address_of(slot), address_of(value), LaterStores::kPlain, site);
    } else if (const Cell target = find_block(mutator.zone, address_of(value))) {
      expose(mutator, target);
      prepare_store(mutator, address_of(slot), address_of(value));
    }
    if (!compare_and_swap(*const_cast<void**>(slot), expected, value)) return false;
  }
  if (is_root) {
    report_reference(format::EventKind::kRootStore, address_of(slot), address_of(value));
  } else if (traces_stores()) {
    trace_store(address_of(slot), address_of(value), caller);
  }
  return true;
}

}  // namespace

void auto_zone_add_root(auto_zone_t* zone, void* slot, void* value) {
  if (slot == nullptr) return auto_error(zone, "auto_zone_add_root needs a slot for", value);
  store_root(mutator_for(zone_of(zone)), address_of(slot), address_of(value), LaterStores::kPlain,
             CALLER);
}

void auto_zone_store_root(auto_zone_t* zone, void* slot, void* value) {
  if (slot == nullptr) return auto_error(zone, "auto_zone_store_root needs a slot for", value);
  store_root(mutator_for(zone_of(zone)), address_of(slot), address_of(value),
             LaterStores::kThroughCollector, CALLER);
}

void auto_zone_remove_root(auto_zone_t* zone, void* slot) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  if (const format::RootEntry* root = tables.roots.find(address_of(slot)))
    tables.roots.remove(*root);
}

void auto_zone_root_write_barrier(auto_zone_t* zone, void* slot, void* value) {
  Mutator& mutator = mutator_for(zone_of(zone), true);
  if (mutator.zone.references.is_global_data(address_of(slot))) {
    return store_root(mutator, address_of(slot), address_of(value), LaterStores::kPlain, CALLER);
  }
  {
    const Busy busy(mutator.thread, format::kInBarrier);
    const Cell target = find_block(mutator.zone, address_of(value));
    if (target && !is_in_own_stack(mutator.thread, address_of(slot))) expose(mutator, target);
    prepare_store(mutator, address_of(slot), address_of(value));
    write_word(address_of(slot), address_of(value));
  }
  if (traces_stores()) trace_store(address_of(slot), address_of(value), CALLER);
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
  return swap_pointer(mutator_for(zone_of(zone), true), expected, value, slot, is_global != 0,
                      CALLER);
}

boolean_t auto_zone_atomicCompareAndSwapPtr(auto_zone_t* zone, void* expected, void* value,
                                            void* volatile* slot, boolean_t /*fence*/) {
  Mutator& mutator = mutator_for(zone_of(zone), true);
  return swap_pointer(mutator, expected, value, slot,
                      mutator.zone.references.is_global_data(address_of(slot)), CALLER);
}
