#include "libauto/api/runtime_support.h"

#include "libauto/collect/barrier.h"
#include "libauto/collect/marker_threads.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/process.h"
#include "libauto/collect/roots.h"

using namespace libauto;

void auto_private_add_root_range(auto_zone_t* zone, void* begin, void* end) {
  if (begin == nullptr || address_of(end) <= address_of(begin)) return;
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  tables.root_ranges.find_or_add({address_of(begin), address_of(end)});
}

void auto_private_remove_root_ranges(auto_zone_t* zone, void* begin, void* end) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  AddressPair next{address_of(begin), 0};
  while (const auto* range = tables.root_ranges.first_in(next, {address_of(end), 0})) {
    next = {range->begin, range->end + 1};
    if (range->end <= address_of(end)) tables.root_ranges.remove(*range);
  }
}

void auto_private_set_no_module_data_flag(auto_zone_t* zone, const int* flag) {
  // Pairs with the load in publish_module_data_flag(), which goes on to read `*flag`.
  publish(zone_of(zone).no_module_data, flag);
  publish_module_data_flag(zone_of(zone));
}

void auto_private_on_finalizer_cycle(auto_zone_t* zone, void (*report)(void* block)) {
  poke(zone_of(zone).on_finalizer_cycle, report);
}

void auto_private_set_finalizer(auto_zone_t* zone, void* pointer, auto_private_finalizer_t function,
                                void* data, format::FinalizerOrder order,
                                auto_private_finalizer_t* old_function, void** old_data) {
  Mutator& mutator = mutator_for(zone_of(zone));
  // The program may register thousands of finalizers before its allocations next ask the policy.
  if (function != nullptr) {
    mutator.zone.policy.look_at_process(now(), true);
    mutator.zone.scheduler.catch_up_if_due();
  }
  ReferenceTables& tables = mutator.zone.references;
  const DataLock lock(tables.monitor);
  format::FinalizerEntry old{};
  if (const format::FinalizerEntry* found = tables.finalizers.find({0, address_of(pointer)})) {
    old = *found;
    tables.remove_finalizer(*found);
  }
  if (old_function != nullptr)
    *old_function = reinterpret_cast<auto_private_finalizer_t>(old.function);
  if (old_data != nullptr) *old_data = pointer_to(old.data);

  const Cell block = find_block_start(mutator.zone, address_of(pointer));
  if (function == nullptr || !block || !expose(mutator, block)) return;
  if (const Cell held = find_block(mutator.zone, address_of(data))) expose(mutator, held);
  attach_to(block);
  if (old.block == 0) mutator.zone.policy.report_finalizer();
  tables.finalizers.find_or_add(
      {block.address, reinterpret_cast<Address>(function), address_of(data), order, 0});
}

const size_t* auto_private_due_finalizers(auto_zone_t* zone) {
  return &zone_of(zone).references.due_finalizers;
}

void auto_private_get_figures(auto_zone_t* handle, auto_private_figures* figures) {
  const Zone& zone = zone_of(handle);
  const std::size_t heap_bytes = peek(zone.span_bytes) + spare_bytes();
  const std::size_t new_bytes = zone.policy.bytes_since_collection();
  *figures = {heap_bytes, heap_bytes - std::min(heap_bytes, peek(zone.marked_bytes) + new_bytes),
              new_bytes, zone.policy.total_bytes(),
              peek(zone.full_collections) + peek(zone.generational_collections)};
}

void auto_private_set_minimum_heap(auto_zone_t* zone, size_t bytes) {
  poke(zone_of(zone).policy.minimum_heap_bytes, std::min(bytes, kLastAddress / 4));
}

bool auto_private_thread_is_registered(auto_zone_t* zone) {
  return find_mutator(zone_of(zone)) != nullptr;
}

int auto_private_stop_signal() {
  start_collector();
  return static_cast<int>(published.stop_signal);
}

unsigned auto_private_marker_threads() { return running_helpers(); }
