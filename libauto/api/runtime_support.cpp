#include "libauto/api/runtime_support.h"

#include "libauto/collect/barrier.h"
#include "libauto/collect/mutators.h"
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

void auto_private_exclude_range(auto_zone_t* zone, const void* begin, const void* end) {
  if (begin == nullptr || address_of(end) <= address_of(begin)) return;
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  tables.excluded_ranges.find_or_add(
      {round_down(address_of(begin), kWordBytes), round_up(address_of(end), kWordBytes)});
}

void auto_private_exclude_module_data(auto_zone_t* zone, const void* begin, const void* end) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  Address next = address_of(begin);
  tables.root_ranges.for_each_in({0, 0}, {address_of(end), 0}, [&](const auto& root) {
    auto_private_exclude_range(zone, pointer_to(next),
                               pointer_to(round_down(root.begin, kWordBytes)));
    next = std::max(next, round_up(root.end, kWordBytes));
  });
  auto_private_exclude_range(zone, pointer_to(next), end);
}

void auto_private_clear_exclusions(auto_zone_t* zone) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  tables.excluded_ranges.remove_all_in({0, 0}, {kLastAddress, 0});
}

void auto_private_set_no_module_data_flag(auto_zone_t* zone, const int* flag) {
  // Pairs with the load in publish_module_data_flag(), which goes on to read `*flag`.
  publish(zone_of(zone).no_module_data, flag);
  publish_module_data_flag(zone_of(zone));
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

size_t auto_private_make_all_finalizers_due(auto_zone_t* zone) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  while (const format::FinalizerEntry* waiting = tables.finalizers.first_in({0, 0}, {1, 0})) {
    tables.make_due(format::FinalizerEntry(*waiting));
  }
  return tables.due_finalizers;
}

void auto_private_finalizer_was_left() {
  Thread& thread = current_thread();
  poke(thread.program_code_depth, 0);
  poke(thread.finalizing_block, 0);
  poke(thread.finalizing_function, 0);
}

bool auto_private_collect_a_little(auto_zone_t* handle) {
  Zone& zone = zone_of(handle);
  report_to_policy(mutator_for(zone));
  if (zone.cycle.is_open()) {
    run_frozen([&] { zone.scheduler.take_next_step(); });
  } else {
    zone.scheduler.catch_up_if_due();
  }
  return zone.cycle.is_open() && peek(zone.disable_count) == 0 &&
         !zone.scheduler.is_caller_collecting();
}

const size_t* auto_private_due_finalizers(auto_zone_t* zone) {
  return &zone_of(zone).references.due_finalizers;
}

void auto_private_get_figures(auto_zone_t* handle, auto_private_figures* figures) {
  const Zone& zone = zone_of(handle);
  const std::size_t heap_bytes = peek(zone.span_bytes) + spare_bytes();
  const std::size_t new_bytes = zone.policy.bytes_since_collection();
  const Mutator* mutator = find_mutator(zone);
  const format::ArenaRecord& arena = published.arena;
  *figures = {.heap_bytes = heap_bytes,
              .free_bytes = heap_bytes - std::min(heap_bytes, peek(zone.marked_bytes) + new_bytes),
              .bytes_since_collection = new_bytes,
              .freed_bytes_since_collection =
                  zone.policy.freed_bytes_since_collection() +
                  (mutator != nullptr ? peek(mutator->unreported_freed_bytes) : 0),
              .total_allocated_bytes = zone.policy.total_bytes(),
              .ever_used_bytes = peek(arena.used_pages) * kPageBytes,
              .arena = {arena.base, arena.base + arena.reserved_pages * kPageBytes}};
}

void auto_private_set_minimum_heap(auto_zone_t* zone, size_t bytes) {
  poke(zone_of(zone).policy.minimum_heap_bytes, std::min(bytes, kLastAddress / 4));
}
