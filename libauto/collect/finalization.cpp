#include "libauto/collect/finalization.h"

#include "libauto/collect/allocation.h"
#include "libauto/collect/barrier.h"
#include "libauto/collect/exit.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/resurrection.h"
#include "libauto/os/assertions.h"
#include "libauto/os/at_scope_exit.h"
#include "libauto/os/log.h"
#include "libauto/references/types.h"

struct auto_zone_cursor {
  libauto::Zone* zone;
  libauto::FinalizerWatch* watch;
  const libauto::Address* next;
  const libauto::Address* end;
  bool stops_at_exit;
};

namespace libauto {
namespace {

// The program does not know when a heap collection's finalizers run, so they stop when it exits.
// Finalizers that one of its own threads has asked to run go on.
enum class AtExit { kStop, kGoOn };

// A scope in which the thread's record may name a finalizer that it runs, for the inspector. Scopes
// nest, because a finalizer that allocates may start a local collection.
class RunningFinalizer {
 public:
  RunningFinalizer() : block_(thread_.finalizing_block), function_(thread_.finalizing_function) {}
  RunningFinalizer(const RunningFinalizer&) = delete;
  ~RunningFinalizer() { name(block_, function_); }

  static void name(Address block, Address function) {
    poke(this_thread->finalizing_block, block);
    poke(this_thread->finalizing_function, function);
  }

 private:
  Thread& thread_ = current_thread();
  Address block_;
  Address function_;
};

// Finalizes dead objects. One whose type has a finalizer is finalized at once. The others are
// passed together to the zone's batch_invalidate.
class Batch {
 public:
  Batch(Zone& zone, AtExit at_exit, FinalizerWatch* watch = nullptr)
      : zone_(zone), watch_(watch), stops_at_exit_(at_exit == AtExit::kStop) {}

  void add(const Cell& block) {
    if (!has_finalizer(zone_, block) || must_stop(stops_at_exit_)) return;
    if (const TypeFinalizer finalize = finalizer_of_type(block)) {
      count_call(zone_, watch_, block.address);
      finalize(pointer_to(block.address));
    } else {
      objects_.push_back(block.address);
    }
  }

  void deliver() {
    const auto invalidate = peek(zone_.control.batch_invalidate);
    if (objects_.empty() || invalidate == nullptr || must_stop(stops_at_exit_)) return;
    auto_zone_cursor cursor{&zone_, watch_, objects_.data(), objects_.data() + objects_.size(),
                            stops_at_exit_};
    // The program may stall before it asks for the first object.
    RunningFinalizer::name(objects_.front(), 0);
    if (watch_ != nullptr) watch_->will_finalize();
    invalidate(zone_.handle(), for_each_remaining, &cursor, sizeof cursor);
  }

 private:
  static bool must_stop(bool stops_at_exit) { return stops_at_exit && is_exiting(); }
  static void count_call(Zone& zone, FinalizerWatch* watch, Address object) {
    poke(zone.finalizer_calls, peek(zone.finalizer_calls) + 1);
    RunningFinalizer::name(object, 0);
    if (watch != nullptr) watch->will_finalize();
  }

  // The cursor moves first, so a caller that caught an exception goes on with the next object.
  static void for_each_remaining(auto_zone_cursor* cursor, void (*operation)(void*, void*),
                                 void* data) {
    while (cursor->next != cursor->end && !must_stop(cursor->stops_at_exit)) {
      const Cell object = find_block(*cursor->zone, *cursor->next++);
      count_call(*cursor->zone, cursor->watch, object.address);
      if (object && object.has(format::kObject)) operation(pointer_to(object.address), data);
    }
  }

  Zone& zone_;
  FinalizerWatch* watch_;
  bool stops_at_exit_;
  Vector<Address> objects_;
  RunningFinalizer running_;
};

// Stops when `visit` returns false, and returns whether it did.
bool visit_dead_objects(const Zone& zone, FunctionRef<bool(const Cell&)> visit) {
  LIBAUTO_ASSERT(zone.current_phase() == format::Phase::kFinalizing);
  if (!zone.space.has_object_spans()) return false;
  bool stopped = false;
  visit_spans_from(zone.number, 1, [&](PageNumber span) {
    const SpanRecord& record = span_record(span);
    if (!holds_objects(record.bin) || !zone.space.may_hold_dead_cells(span)) return true;
    const std::uint8_t* states = span_states(span);
    for (std::size_t index = 0; index < record.cell_count && !stopped; ++index) {
      if (format::is_unmarked(life_of(peek(states[index])), zone.marked_life)) {
        stopped = !visit(cell_in_span(span, index));
      }
    }
    return !stopped;
  });
  return stopped;
}

void free_condemned(Mutator& mutator, format::Ending ending, Census& freed) {
  Zone& zone = mutator.zone;
  settle_resurrections_among(zone, mutator.condemned);
  stop_watching_barriers(zone);

  const Busy busy(mutator.thread, format::kCollectingLocally);
  mutator.condemned.for_each([&](const Address& entry) {
    const std::size_t bytes = free_condemned_block(zone, mutator.condemned, entry, ending);
    freed.blocks += bytes != 0 ? 1 : 0;
    freed.bytes += bytes;
  });
}

}  // namespace

bool defers_finalizers(const Zone& zone) {
  return peek(zone.defers_finalizers) || is_exiting() || zone.backlog.exists();
}

bool has_finalizer(const Zone& zone, const Cell& block) {
  return block.has(format::kObject) &&
         (peek(zone.control.batch_invalidate) != nullptr || finalizer_of_type(block) != nullptr);
}

void for_each_object(const Zone& zone, Objects which, FunctionRef<void(const Cell&)> visit) {
  for_each_span(zone.number, [&](PageNumber span) {
    const SpanRecord& record = span_record(span);
    if (holds_objects(record.bin) && (which == Objects::kAll || has_flag(record, kTouched))) {
      for_each_used_cell(span, visit);
    }
  });
}

bool has_dead_objects(const Zone& zone) {
  return visit_dead_objects(zone, [&](const Cell& block) { return !has_finalizer(zone, block); });
}

Vector<Address> list_dead_objects(Zone& zone) {
  Vector<Address> objects;
  visit_dead_objects(zone, [&](const Cell& block) {
    if (has_finalizer(zone, block)) objects.push_back(block.address);
    zone.finalizer_watch.note_step();
    return true;
  });
  return objects;
}

void finalize_objects(Zone& zone, const Vector<Address>& objects) {
  zone.finalizer_watch.expect(objects.size());
  Batch batch(zone, AtExit::kStop, &zone.finalizer_watch);
  for (const Address object : objects) batch.add(CellFinder(zone.number).at(object));
  batch.deliver();
}

void settle_resurrections_among(Zone& zone, const Table<Address>& condemned) {
  settle_resurrections(zone, [&](const Cell& block) {
    bool found = false;
    condemned.for_each([&](Address address) { found = found || address == block.address; });
    return found;
  });
}

std::size_t free_condemned_block(Zone& zone, Table<Address>& condemned, const Address& entry,
                                 format::Ending ending) {
  const Cell block = find_block(zone, entry);
  condemned.remove(condemned.index_of(entry));
  if (block.life() != format::kCondemned) return 0;
  WeakCallbacks none;  // No weak slot can refer to garbage.
  free_cell(zone, block, ending, none);
  return block.bytes;
}

void forget_garbage(Zone& zone, Entries which) {
  LIBAUTO_ASSERT(zone.current_phase() == format::Phase::kFinalizing);
  ReferenceTables& tables = zone.references;
  const auto is_in_dead_block = [&](Address address) {
    const Cell cell = CellFinder(zone.number).at(address);
    return cell && is_dead(zone, cell);
  };
  const DataLock lock(tables.monitor);
  tables.roots.remove_if(which, [&](const auto& root) { return is_in_dead_block(root.slot); });
  tables.weak_slots.remove_if(which, [&](const auto& weak) { return is_in_dead_block(weak.slot); });
  tables.notes.remove_if(which, [&](const auto& note) { return is_in_dead_block(note.block); });
  tables.associations.remove_if(which, [&](const format::AssociationEntry& entry) {
    return is_in_dead_block(entry.owner) || is_in_dead_block(entry.value);
  });
  tables.settle([&](Address address) {
    const Cell cell = CellFinder(zone.number).at(address);
    return cell && cell.life() == format::kYoung;
  });
  zone.policy.tables_were_tidied(tables.entry_count());
}

void finalize_condemned(Mutator& mutator, format::Ending ending, Census& freed) {
  Zone& zone = mutator.zone;
  const ProgramCode program_code(zone);
  // A finalizer may reach a cancellation point, but collecting must not be one.
  const CancellationHeldOff uncancellable;
  watch_barriers(zone);
  bool have_all_run = false;
  const AtScopeExit free_them([&] {
    if (!have_all_run) {
      log_line(
          "%s: a finalizer threw or ended its thread: the rest of that collection's garbage is "
          "freed without finalizers",
          zone.name);
    }
    free_condemned(mutator, ending, freed);
  });
  Batch batch(zone, AtExit::kGoOn);
  mutator.condemned.for_each([&](Address address) { batch.add(find_block(zone, address)); });
  batch.deliver();
  have_all_run = true;
}

std::size_t run_due_finalizers(Zone& zone, FinalizerWatch* watch) {
  const ProgramCode program_code(zone);
  ReferenceTables& tables = zone.references;
  std::size_t count = 0;
  for (;; ++count) {
    format::FinalizerEntry finalizer{};
    {
      const DataLock lock(tables.monitor);
      const format::FinalizerEntry* next = tables.finalizers.first_in({1, 0}, {2, 0});
      if (next == nullptr) break;
      // A thread that runs deferred destructors stops at exit, as the collector's own does. Boehm
      // GC's finalizers, which have a function, go on as they do in libgc.
      if (next->function == 0 && is_exiting_on_another_thread()) return count;
      finalizer = *next;
      tables.remove_finalizer(*next);
    }
    if (finalizer.function != 0) {
      const RunningFinalizer running;
      RunningFinalizer::name(finalizer.block, finalizer.function);
      reinterpret_cast<void (*)(void*, void*)>(finalizer.function)(pointer_to(finalizer.block),
                                                                   pointer_to(finalizer.data));
    } else {
      const Cell object = find_block(zone, finalizer.block);
      // Also if the finalizer throws: it must not run twice.
      const AtScopeExit finalized([&] { zone.space.change_state(object, format::kObject, 0); });
      Batch batch(zone, AtExit::kGoOn, watch);
      batch.add(object);
      batch.deliver();
    }
    // Both have left the table, so this frame alone has kept them alive while the finalizer ran.
    keep_visible(finalizer.block);
    keep_visible(finalizer.data);
  }
  if (count != 0) zone.policy.finalizers_have_run();
  return count;
}

}  // namespace libauto
