#include "libauto/collect/roots.h"

#include "libauto/os/log.h"
#include "libauto/os/modules.h"
#include "libauto/threads/thread_roots.h"

namespace libauto {
namespace {

Range fiber_stack_of(const Zone& zone, const Thread& thread) {
  return zone.references.fiber_stack_at(stack_pointer(thread));
}

void for_each_retained_block(const Zone& zone, Retained which, FunctionRef<void(Address)> visit) {
  if (which == Retained::kNone || !zone.has_retained_blocks) return;
  for_each_span(zone.number, [&](PageNumber span) {
    SpanRecord& record = span_record(span);
    if (!has_flag(record, kHasRetained)) return;
    if (which == Retained::kYoung && !has_flag(record, kTouched)) return;
    for_each_used_cell(span, [&](const Cell& cell) {
      if (cell.has(format::kRetained)) visit(cell.address);
    });
  });
}

bool check_stack_is_known(const Zone& zone, const Thread& thread) {
  if (is_on_known_stack(thread) || fiber_stack_of(zone, thread).size() != 0) return true;
  static std::uint64_t last_reported;
  if (__atomic_exchange_n(&last_reported, thread.os_id, __ATOMIC_RELAXED) != thread.os_id) {
    log_line(
        "thread %lu runs on an unregistered stack at %#lx, so nothing can be collected: pass a "
        "fiber's stack to auto_zone_register_stack",
        thread.os_id, stack_pointer(thread));
  }
  return false;
}

}  // namespace

void publish_module_data_flag(Zone& zone) {
  const int* flag = load(zone.no_module_data);
  zone.set(format::kNoModuleData, flag != nullptr && *flag != 0);
}

bool prepare_roots(Zone& zone, const WorldStopped& world) {
  zone.references.forget_unloaded_modules();
  bool all_known = true;
  world.for_each_thread(
      [&](const Thread& thread) { all_known = all_known && check_stack_is_known(zone, thread); });
  return all_known;
}

void for_each_thread_root(Zone& zone, const WorldStopped& world, FunctionRef<void(Range)> visit) {
  Map<Address, Address> running_fibers;  // From a stack's end to its lowest live address.
  world.for_each_thread([&](Thread& thread) {
    const Range fiber = fiber_stack_of(zone, thread);
    if (fiber.size() != 0) running_fibers[fiber.end] = lowest_live_address(thread);
    for_each_root_range(thread, fiber.size() != 0, visit);
    if (zone.settings.roots.thread_storage) {
      for_each_thread_storage(published.thread_storage, thread.pthread, visit);
    }
  });
  zone.references.fiber_stacks.for_each([&](const format::RangeEntry& stack) {
    const auto running = running_fibers.find(stack.end);
    visit(
        {std::max(stack.begin, running != running_fibers.end() ? running->second : 0), stack.end});
  });
}

void for_each_shared_root(Zone& zone, const WorldStopped& world, Retained retained,
                          FunctionRef<void(Range)> visit_range,
                          FunctionRef<void(Address value, Address slot)> visit_value) {
  const ReferenceTables& tables = zone.references;
  if (zone.settings.roots.module_data && !zone.has(format::kNoModuleData)) {
    for_each_data_range(visit_range);
  }
  tables.root_ranges.for_each([&](const auto& range) { visit_range({range.begin, range.end}); });
  tables.roots.for_each([&](const auto& root) { visit_value(read_word(root.slot), root.slot); });
  tables.associations.for_each([&](const format::AssociationEntry& entry) {
    if (zone_number_at(entry.owner) != zone.number) visit_value(entry.value, 0);
  });
  tables.finalizers.for_each([&](const format::FinalizerEntry& finalizer) {
    visit_value(finalizer.data, 0);
    if (finalizer.due != 0) visit_value(finalizer.block, 0);
  });
  for_each_retained_block(zone, retained, [&](Address block) { visit_value(block, 0); });
  world.for_each_thread([&](const Thread& thread) {
    thread.mutators[zone.number]->condemned.for_each([&](Address block) {
      zone.classes.for_each_scanned_range(find_block(zone, block), visit_range);
    });
  });
}

}  // namespace libauto
