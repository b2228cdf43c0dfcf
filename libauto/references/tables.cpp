#include "libauto/references/tables.h"

#include "libauto/os/assertions.h"
#include "libauto/os/modules.h"

namespace libauto {

ReferenceTables::ReferenceTables(format::ZoneRecord& zone)
    : monitor(zone.name, "references"),
      guard{monitor, thread_mask_of(zone.number)},
      roots(zone.roots, guard),
      root_ranges(zone.root_ranges, guard),
      excluded_ranges(zone.excluded_ranges, guard),
      fiber_stacks(zone.fiber_stacks, guard),
      fibers(zone.fibers, guard),
      data_segments(zone.data_segments, guard),
      weak_slots(zone.weak_slots, guard),
      associations(zone.associations, guard),
      notes(zone.notes, guard),
      finalizers(zone.finalizers, guard) {}

bool ReferenceTables::is_global_data(Address address) {
  if (zone_number_at(address) != 0) return false;
  if (is_in_module(address)) return true;
  const DataLock lock(monitor);
  bool found = false;
  data_segments.for_each(Entries::kAll, [&](const format::RangeEntry& segment) {
    found = found || Range{segment.begin, segment.end}.contains(address);
  });
  return found;
}

Range ReferenceTables::fiber_stack_at(Address address) const {
  const format::RangeEntry* stack = fiber_stacks.first_in(address + 1, kLastAddress);
  return stack != nullptr && stack->begin <= address && address < stack->end
             ? Range{stack->begin, stack->end}
             : Range{};
}

void ReferenceTables::tidy(const format::BlockNote& note) {
  if (note.hash == 0 && note.extra_retains == 0 && note.tracked == 0) notes.remove(note);
}

void ReferenceTables::make_due(const format::FinalizerEntry& finalizer) {
  format::FinalizerEntry due = finalizer;
  due.due = 1;
  finalizers.find_or_add(due);
  poke(due_finalizers, due_finalizers + 1);
  // We remove the old entry last, so that at every instruction an inspector finds an entry that
  // holds the finalizer's data.
  if (const auto* waiting = finalizers.find({0, due.block})) finalizers.remove(*waiting);
}

void ReferenceTables::remove_finalizer(const format::FinalizerEntry& finalizer) {
  poke(due_finalizers, due_finalizers - finalizer.due);
  finalizers.remove(finalizer);
}

void ReferenceTables::forget_memory(Range range) {
  roots.remove_all_in(range.begin, range.end);
  weak_slots.remove_slots_in(range);
  associations.remove_all_in({range.begin, 0}, {range.end, 0});
  notes.remove_all_in(range.begin, range.end);
}

void ReferenceTables::forget_block(const Cell& block, WeakCallbacks& callbacks) {
  forget_memory(block.range());
  weak_slots.clear_slots_to(block.range(), callbacks);
  for (const Address due : {0, 1}) {
    if (const auto* finalizer = finalizers.find({due, block.address})) remove_finalizer(*finalizer);
  }
}

void ReferenceTables::forget_unloaded_modules() {
  LIBAUTO_ASSERT(has_stopped_world());
  const LoaderCounts counts = loader_counts();
  if (std::exchange(seen_loader_counts_, counts) == counts) return;
  roots.remove_if(Entries::kAll,
                  [](const auto& root) { return root.in_module && !is_in_module(root.slot); });
  weak_slots.remove_if(Entries::kAll,
                       [](const auto& weak) { return weak.in_module && !is_in_module(weak.slot); });
  associations.remove_if(Entries::kAll, [](const auto& entry) {
    return entry.in_module && !is_in_module(entry.owner);
  });
}

void ReferenceTables::settle(FunctionRef<bool(Address)> is_young) {
  // A root without a barrier may change at any time, so it stays recent. So does one in a module:
  // outside a pause the module may have been unloaded, and we must not read the slot.
  roots.settle([&](const format::RootEntry& root) {
    return root.has_barrier != 0 && root.in_module == 0 && !is_young(root.slot) &&
           !is_young(read_word(root.slot));
  });
  unbarriered_roots = roots.size(Entries::kRecent);
  weak_slots.settle(
      [&](const auto& weak) { return !is_young(weak.slot) && !is_young(weak.value); });
  associations.settle(
      [&](const auto& tie) { return !is_young(tie.owner) && !is_young(tie.value); });
  notes.settle([&](const auto& note) { return !is_young(note.block); });
  finalizers.settle(
      [&](const auto& each) { return !is_young(each.block) && !is_young(each.data); });
  // These name no blocks, and only need to shrink.
  const auto always = [](const auto&) { return true; };
  root_ranges.settle(always);
  excluded_ranges.settle(always);
  fiber_stacks.settle(always);
  fibers.settle(always);
}

std::size_t ReferenceTables::entry_count() const {
  return roots.size(Entries::kAll) + weak_slots.size() + associations.size(Entries::kAll) +
         notes.size(Entries::kAll) + finalizers.size(Entries::kAll) - due_finalizers;
}

}  // namespace libauto
