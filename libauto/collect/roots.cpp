#include "libauto/collect/roots.h"

#include "libauto/os/log.h"
#include "libauto/os/modules.h"
#include "libauto/os/touched_pages.h"
#include "libauto/threads/thread_roots.h"

namespace libauto {
namespace {

Range fiber_stack_of(const Zone& zone, const Thread& thread) {
  return zone.references.fiber_stack_at(stack_pointer(thread));
}

void for_each_retained_block(const Zone& zone, SharedRoots which,
                             FunctionRef<void(Address)> visit) {
  if (which == SharedRoots::kWithoutBarrier || !zone.has_retained_blocks) return;
  for_each_span(zone.number, [&](PageNumber span) {
    SpanRecord& record = span_record(span);
    if (!has_flag(record, kHasRetained)) return;
    if (which == SharedRoots::kToYoungBlocks && !has_flag(record, kTouched)) return;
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

void visit_unless_excluded(const Zone& zone, Range range, FunctionRef<void(Range)> visit) {
  // The table's index is ordered by the ranges' starts.
  zone.references.excluded_ranges.for_each_in({0, 0}, {range.end, 0}, [&](const auto& excluded) {
    if (excluded.begin > range.begin) visit({range.begin, excluded.begin});
    range.begin = std::max(range.begin, excluded.end);
  });
  if (range.begin < range.end) visit(range);
}

// A suspended fiber's stack pointer, less the red zone; 0 unless the program has told us.
Address saved_stack_top(const format::FiberEntry& fiber, Range stack) {
  const Address pointer = fiber.stack_pointer_slot != 0 ? read_word(fiber.stack_pointer_slot) : 0;
  return stack.contains(pointer) ? pointer - format::kRedZoneBytes : 0;
}

}  // namespace

void publish_module_data_flag(Zone& zone) {
  const int* flag = load(zone.no_module_data);
  zone.set(format::kNoModuleData, flag != nullptr && *flag != 0);
}

Stacks find_stacks(Zone& zone, const WorldStopped& world, bool may_try_again) {
  Stacks found = Stacks::kKnown;
  world.for_each_thread([&](Thread& thread) {
    follow_stack_growth(thread);
    const bool may_be_switching = !agrees_with_stack_end_slot(thread) && &thread != this_thread &&
                                  fiber_stack_of(zone, thread).size() == 0;
    if (found == Stacks::kUnknown) return;
    if (may_be_switching && may_try_again) {
      found = Stacks::kSwitching;
    } else if (!check_stack_is_known(zone, thread)) {
      found = Stacks::kUnknown;
    }
  });
  return found;
}

std::size_t for_each_thread_root(Zone& zone, const WorldStopped& world,
                                 FunctionRef<void(Range)> visit) {
  Map<Address, Address> running_fibers;  // From a stack's end to its lowest live address.
  // A handler on an alternate stack may have interrupted a fiber. That fiber then looks suspended,
  // but its saved stack pointer is out of date, and we cannot tell which fiber it is.
  bool may_have_interrupted_fiber = false;
  world.for_each_thread([&](Thread& thread) {
    may_have_interrupted_fiber |= is_on_alternate_stack(thread);
    const Range fiber = fiber_stack_of(zone, thread);
    if (fiber.size() != 0) running_fibers[fiber.end] = lowest_live_address(thread);
    for_each_root_range(thread, fiber.size() != 0, visit);
    if (zone.settings.roots.thread_storage) {
      for_each_thread_storage(published.thread_storage, thread.pthread, visit);
    }
  });

  TouchedPages pages;
  zone.references.fiber_stacks.for_each_in(0, kLastAddress, [&](const format::RangeEntry& entry) {
    const Range stack{entry.begin, entry.end};
    Address lowest = 0;
    if (const format::FiberEntry* fiber = zone.references.fibers.find(stack.end)) {
      // A running fiber's context counts too: a thread that is switching to the fiber may have
      // loaded the stack pointer, and not yet the other registers.
      if (fiber->context != 0) visit(registers_in(fiber->context));
      if (!may_have_interrupted_fiber) lowest = saved_stack_top(*fiber, stack);
    }
    if (const auto running = running_fibers.find(stack.end); running != running_fibers.end()) {
      lowest = running->second;
    }
    lowest != 0 ? visit({std::max(stack.begin, lowest), stack.end})
                : pages.for_each_part(stack, visit);
  });
  return pages.skipped_pages();
}

void for_each_shared_root(Zone& zone, const WorldStopped& world, SharedRoots which,
                          FunctionRef<void(Range)> visit_range,
                          FunctionRef<void(Address value, Address slot)> visit_value) {
  const ReferenceTables& tables = zone.references;
  const Entries entries = which == SharedRoots::kAll ? Entries::kAll : Entries::kRecent;
  const auto visit_data = [&](Range range) { visit_unless_excluded(zone, range, visit_range); };
  if (zone.settings.roots.module_data && !zone.has(format::kNoModuleData)) {
    for_each_data_range(visit_data);
  }
  tables.root_ranges.for_each(Entries::kAll, [&](const auto& range) {
    visit_data({range.begin, range.end});
  });
  tables.roots.for_each(entries,
                        [&](const auto& root) { visit_value(read_word(root.slot), root.slot); });
  tables.associations.for_each(entries, [&](const format::AssociationEntry& entry) {
    if (zone_number_at(entry.owner) != zone.number) visit_value(entry.value, 0);
  });
  tables.finalizers.for_each(entries, [&](const format::FinalizerEntry& finalizer) {
    visit_value(finalizer.data, 0);
    if (finalizer.due != 0) visit_value(finalizer.block, 0);
  });
  for_each_retained_block(zone, which, [&](Address block) { visit_value(block, 0); });
  const auto scan_condemned = [&](Address block) {
    zone.classes.for_each_scanned_range(find_block(zone, block), visit_range);
  };
  zone.backlog.set_aside().for_each(scan_condemned);
  world.for_each_thread([&](const Thread& thread) {
    thread.mutators[zone.number]->condemned.for_each(scan_condemned);
  });
}

}  // namespace libauto
