#include "libauto/collect/backlog.h"

#include "libauto/collect/barrier.h"
#include "libauto/collect/exit.h"
#include "libauto/collect/finalization.h"

namespace libauto {

Backlog::Backlog(Zone& zone) : zone_(zone), set_aside_(zone.set_aside) {}

bool Backlog::begin(const WorldStopped&) {
  if (!compare_and_swap(state_, State::kAllowed, State::kExists)) return false;
  poke(deferred_bytes_, 0);
  collection_ = zone_.space.last_collection();
  for_each_span(zone_.number, [&](PageNumber span) {
    if (!zone_.space.may_hold_dead_cells(span)) return;
    for_each_used_cell(span, [&](const Cell& cell) {
      if (!format::is_unmarked(cell.life(), zone_.marked_life)) return;
      set_aside_.add(cell.address);
      poke(*cell.state, with_life(*cell.state, format::kCondemned));
    });
  });
  if (!set_aside_.empty()) watch_barriers(zone_);
  return true;
}

void Backlog::add_deferred(std::size_t bytes) {
  add(deferred_bytes_, bytes);
  poke(objects_made_before_, zone_.policy.outside.total_owners());
  poke(finalizer_calls_before_, peek(zone_.finalizer_calls));
}

bool Backlog::is_outrun(std::size_t grace_bytes) const {
  if (!exists() || peek(deferred_bytes_) <= grace_bytes) return false;
  const std::size_t made = zone_.policy.outside.total_owners() - peek(objects_made_before_);
  return 2 * made > peek(zone_.finalizer_calls) - peek(finalizer_calls_before_);
}

// We take the monitor for each block, so that pauses and fork() can come in between.
void Backlog::free_set_aside() {
  set_aside_.for_each([&](const Address& entry) {
    const DataLock lock(zone_.references.monitor);
    free_condemned_block(zone_, set_aside_, entry, collection_);
    zone_.finalizer_watch.note_step();
    if (set_aside_.empty()) stop_watching_barriers(zone_);
  });
  const DataLock lock(zone_.references.monitor);
  set_aside_.shrink();
}

void Backlog::work_off() {
  if (!is_exiting()) {
    settle_resurrections_among(zone_, set_aside_);
    free_set_aside();
  }
  for (;;) {
    const bool may_run = !peek(zone_.defers_finalizers) && !is_exiting();
    if (may_run) run_due_finalizers(zone_, &zone_.finalizer_watch);
    // No pause can defer more finalizers while we are in a Busy section.
    const DataLock lock(zone_.references.monitor);
    if (!may_run || zone_.references.due_finalizers == 0) return poke(state_, State::kForbidden);
  }
}

void Backlog::forget_in_child() {
  const Lock registry(thread_registry);
  if (std::exchange(state_, State::kForbidden) != State::kExists) return;
  free_set_aside();
  if (zone_.defers_finalizers) return;
  // No thread here would run the deferred finalizers. The next full collection finds their objects
  // dead again.
  ReferenceTables& tables = zone_.references;
  const DataLock lock(tables.monitor);
  tables.finalizers.for_each(Entries::kAll, [&](const format::FinalizerEntry& finalizer) {
    if (finalizer.function == 0) tables.remove_finalizer(finalizer);
  });
}

}  // namespace libauto
