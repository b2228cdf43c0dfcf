// The search at the end of a cycle's marking: what associations and finalizers keep alive, and
// which weak slots are cleared. All of it runs in the last pause.
#include "libauto/collect/exit.h"
#include "libauto/collect/finalization.h"
#include "libauto/collect/slow_tracer.h"
#include "libauto/collect/zone.h"
#include "libauto/os/assertions.h"

namespace libauto {

void Cycle::drain() {
  LIBAUTO_ASSERT(has_stopped_world());
  do {
    // Most drains after the first are short, and waking helpers would take longer.
    if (!mark_some(1024)) zone_.mark_pool.drain(marker_, helpers_);
  } while (zone_.pushes.call_deferred_procedures());
  while (std::exchange(zone_.mark_pool.overflowed, false)) {
    for_each_span(zone_.number, [&](PageNumber span) {
      for_each_used_cell(span, [&](const Cell& cell) {
        if (cell.life() != zone_.marked_life) return;
        marker_.scan(cell);
        marker_.drain_own_work();
      });
    });
    // A helper that was invited earlier may still join this drain.
    do {
      zone_.mark_pool.drain(marker_, 0);
    } while (zone_.pushes.call_deferred_procedures());
  }
}

bool Cycle::is_unmarked(Address address) const {
  const Cell cell = CellFinder(zone_.number).at(address);
  return cell && format::is_unmarked(cell.life(), zone_.marked_life);
}

// Old blocks survive a generational collection, so it need not look at entries that name no others.
Entries Cycle::entries_to_judge() const {
  return report_.collection == Collection::kGenerational ? Entries::kRecent : Entries::kAll;
}

// An association's value is alive if its owner is, and that value may own further associations. One
// round with the fast marker covers most of them. The slow tracer follows associations as it goes,
// so it finishes in one more round however long the chains are. But it leaves blocks with mark
// procedures to the fast marker, and each of those may call for another round.
void Cycle::follow_associations() {
  const auto& associations = zone_.references.associations;
  if (associations.empty()) return;
  associations.for_each(entries_to_judge(), [&](const format::AssociationEntry& entry) {
    if (!is_unmarked(entry.owner)) marker_.mark(entry.value);
  });
  drain();
  bool has_met_procedure = false;
  const auto claim = [&](const Cell& block, Address) {
    if (!format::is_unmarked(block.life(), zone_.marked_life)) return false;
    if (zone_.classes.rules.has_procedure(block)) {
      has_met_procedure = true;
      marker_.mark(block.address);
      return false;
    }
    poke(*block.state, with_life(*block.state, zone_.marked_life));
    add(zone_.mark_pool.marked_bytes, block.bytes);
    return true;
  };
  SlowTracer tracer(zone_, claim);
  do {
    associations.for_each(entries_to_judge(), [&](const format::AssociationEntry& entry) {
      if (!is_unmarked(entry.owner)) tracer.reach(entry.value);
      tracer.drain();
    });
    drain();
  } while (std::exchange(has_met_procedure, false));
}

// Marks what the dead block reaches, so that those blocks' own finalizers wait for this one.
void Cycle::keep_for_ordered_finalizer(const format::FinalizerEntry& finalizer) {
  const Cell block = find_block(zone_, finalizer.block);
  const Range ignored =
      finalizer.order == format::FinalizerOrder::kOrderedIgnoringSelf ? block.range() : Range{};
  if (zone_.classes.rules.has_procedure(block)) {
    zone_.pushes.call_procedure(block, ignored);
  } else {
    zone_.classes.for_each_scanned_range(block, [&](Range range) {
      for (Address slot = range.begin; slot < range.end; slot += kWordBytes) {
        if (!ignored.contains(read_word(slot))) marker_.mark(read_word(slot));
      }
    });
  }
  drain();
  if (!is_unmarked(finalizer.block)) finalizer_cycles_.push_back(finalizer.block);
}

void Cycle::make_due(const Vector<format::FinalizerEntry>& finalizers) {
  if (finalizers.empty()) return;
  for (const format::FinalizerEntry& finalizer : finalizers) {
    attach_to(find_block(zone_, finalizer.block));
    zone_.references.make_due(finalizer);
    marker_.mark(finalizer.block);
    if (zone_.observer != nullptr) zone_.observer->finalizer_is_due(pointer_to(finalizer.block));
  }
  drain();
  follow_associations();
}

void Cycle::keep_for_finalizers() {
  ReferenceTables& tables = zone_.references;
  const bool defers = defers_finalizers(zone_);
  if (tables.finalizers.empty() && !defers) return;
  tables.finalizers.for_each(entries_to_judge(), [&](const format::FinalizerEntry& finalizer) {
    if (finalizer.order != format::FinalizerOrder::kUnordered && is_unmarked(finalizer.block)) {
      keep_for_ordered_finalizer(finalizer);
    }
  });

  Vector<format::FinalizerEntry> due;
  Vector<format::FinalizerEntry> due_last;
  tables.finalizers.for_each(entries_to_judge(), [&](const format::FinalizerEntry& finalizer) {
    if (!is_unmarked(finalizer.block)) return;
    const bool is_last = finalizer.order == format::FinalizerOrder::kAfterUnordered;
    (is_last ? due_last : due).push_back(finalizer);
  });
  if (defers) {
    const bool young_only = report_.collection == Collection::kGenerational;
    for_each_object(zone_, young_only ? Objects::kYoung : Objects::kAll, [&](const Cell& object) {
      if (is_unmarked(object.address) && has_finalizer(zone_, object))
        due.push_back({object.address});
    });
  }
  const std::size_t marked_before = zone_.mark_pool.marked_bytes;
  // Marking for the ordered finalizers may have reached the owners of more associations.
  if (due.empty()) follow_associations();
  make_due(due);
  std::erase_if(due_last, [&](const auto& finalizer) { return !is_unmarked(finalizer.block); });
  make_due(due_last);
  if (zone_.backlog.exists() && !due.empty() && !peek(zone_.defers_finalizers)) {
    const bool is_full = report_.collection != Collection::kGenerational;
    zone_.backlog.add_deferred(zone_.mark_pool.marked_bytes - marked_before +
                               due.size() * kTableEntryBytes +
                               (is_full ? zone_.policy.outside.grown_bytes() : 0));
  }
}

std::size_t Cycle::clear_weak_slots(bool long_ones) {
  return zone_.references.weak_slots.clear_if(
      entries_to_judge(),
      [&](const format::WeakEntry& weak) {
        return (weak.form == format::WeakForm::kOpaqueAndLong) == long_ones &&
               is_unmarked(weak.value);
      },
      [&](const format::WeakEntry& weak) {
        if (weak.callback != 0 && !is_unmarked(weak.slot) && !is_exiting())
          weak_callbacks_.add(weak.callback);
      });
}

}  // namespace libauto
