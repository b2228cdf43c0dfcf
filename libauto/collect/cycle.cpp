#include "libauto/collect/cycle.h"

#include <algorithm>

#include "libauto/collect/barrier.h"
#include "libauto/collect/checker.h"
#include "libauto/collect/exit.h"
#include "libauto/collect/finalization.h"
#include "libauto/collect/marker_threads.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/resurrection.h"
#include "libauto/collect/roots.h"
#include "libauto/collect/slow_tracer.h"
#include "libauto/collect/watches.h"
#include "libauto/heap/cards.h"
#include "libauto/heap/states.h"
#include "libauto/os/assertions.h"
#include "libauto/references/types.h"

namespace libauto {
namespace {

using format::Phase;

// If the pause that should end marking finds more blocks than this still to mark, it resumes the
// world and marks concurrently again. It does so at most kMostResumptions times.
constexpr std::size_t kMostBlocksInLastPause = 20'000;
constexpr int kMostResumptions = 4;

// A thread that a pause catches switching stacks needs only a few instructions to finish, but may
// have to wait for a processor. So we wait longer before each further try.
constexpr unsigned kMostTriesForStacks = 8;
constexpr Nanoseconds kFirstWaitForStacks = 50 * kMicrosecond;

// For the policy: a single root, and finding that a page of a stack is untouched, each take about
// as long as scanning this many bytes.
constexpr std::size_t kRootValueCostBytes = 64;
constexpr std::size_t kUntouchedPageCostBytes = 128;

[[maybe_unused]] constexpr bool may_follow(Phase earlier, Phase later) {
  switch (later) {
    case Phase::kPaused:
      return earlier == Phase::kIdle || earlier == Phase::kMarking;
    case Phase::kMarking:
    case Phase::kFinalizing:
      return earlier == Phase::kPaused;
    case Phase::kIdle:
      return earlier != Phase::kIdle;
  }
  return false;
}

}  // namespace

// The zone's own threads learn of a change by being resumed. For any other reader, this pairs with
// the load of the phase in find_block().
void Cycle::set_phase(Phase phase) {
  LIBAUTO_ASSERT(may_follow(zone_.current_phase(), phase));
  LIBAUTO_ASSERT(phase == Phase::kIdle || has_stopped_world());
  publish(zone_.phase, phase);
}

void Cycle::set_phase_to_resume_in(Phase phase, const WorldStopped& world) {
  set_phase(phase);
  world.for_each_thread(
      [&](const Thread& thread) { choose_birth(*thread.mutators[zone_.number]); });
}

bool Cycle::mark(Collection collection, bool was_requested) {
  for (unsigned tries = 1;; ++tries) {
    is_last_try_ = tries == kMostTriesForStacks;
    stacks_ = Stacks::kKnown;
    if (mark_once(collection, was_requested)) return true;
    if (stacks_ != Stacks::kSwitching) return false;
    const std::uint32_t never_woken = 0;
    futex_wait(never_woken, 0, kFirstWaitForStacks << tries);
  }
}

bool Cycle::mark_once(Collection collection, bool was_requested) {
  const CollectionObserver* const observer = zone_.observer;
  if (observer != nullptr && !observer->may_begin(was_requested)) {
    zone_.policy.collection_failed();
    return false;
  }
  const bool has_marked =
      begin(collection, was_requested) && (!zone_.is_marking() || end_concurrent_marking());
  if (observer != nullptr) observer->ended(has_marked);
  return has_marked;
}

bool Cycle::check_stacks(const WorldStopped& world) {
  stacks_ = find_stacks(zone_, world, !is_last_try_);
  return stacks_ == Stacks::kKnown;
}

void Cycle::tell_of_paused_threads(const WorldStopped& world, bool are_paused) const {
  const CollectionObserver* const observer = zone_.observer;
  if (observer == nullptr) return;
  if (!are_paused) observer->pause_will_end();
  world.for_each_thread([&](const Thread& thread) {
    if (peek(thread.stop_state) == format::kParked) {
      observer->thread_paused(thread.pthread, are_paused);
    }
  });
  if (are_paused) observer->pause_began();
}

bool Cycle::pause(FunctionRef<void(const WorldStopped&)> action) {
  LIBAUTO_ASSERT(zone_.scheduler.has_turn() || !zone_.scheduler.is_collecting());
  const Nanoseconds start = now();
  stacks_ = Stacks::kKnown;
  const bool stopped = with_world_stopped(zone_.thread_mask(), kForever, [&](const auto& world) {
    zone_.references.forget_unloaded_modules();
    // A root callback may say which stacks the threads are on. mark_roots() then checks after it.
    checks_stacks_later_ = zone_.pushes.has_root_callback();
    if (!checks_stacks_later_ && !check_stacks(world)) return;
    tell_of_paused_threads(world, true);
    retire_all(zone_, world);
    set_phase(Phase::kPaused);
    marker_.adopt_phase();
    root_bytes_ = 0;
    action(world);
    if (stacks_ != Stacks::kKnown) abandon_marking();
    tell_of_paused_threads(world, false);
  });
  const bool stacks_are_known = stacks_ == Stacks::kKnown;
  report_.last_pause = now() - start;
  report_.longest_pause = std::max(report_.longest_pause, report_.last_pause);
  // This waits until the pause has ended, because LLDB cannot unwind a thread that is in one.
  report_deaths(std::exchange(dead_watches_, 0), zone_.space.last_collection(), kept_watches_);
  if (!stopped || stacks_ == Stacks::kUnknown) zone_.policy.collection_failed();
  return stopped && stacks_are_known;
}

bool Cycle::begin(Collection collection, bool was_requested) {
  if (collection == Collection::kGenerational && zone_.marks_are_stale != 0) {
    collection = Collection::kFull;
  }
  report_ = {.collection = collection, .start = now()};
  was_requested_ = was_requested;
  zone_.statistics.record_sweep();
  zone_.policy.collection_will_begin(collection);
  trim_arena(zone_.number, zone_.policy.wanted_spare_bytes());
  helpers_ =
      zone_.policy.is_worth_helpers(collection) ? start_helpers(peek(zone_.most_markers)) : 0;
  return pause([&](const WorldStopped& world) { begin_in_pause(world); });
}

void Cycle::begin_in_pause(const WorldStopped& world) {
  zone_.set(format::kHasLayoutCallback, zone_.control.layout_for_address != nullptr);
  publish_module_data_flag(zone_);
  zone_.mark_pool.reset();
  marker_.forget_work();
  if (zone_.marks_are_stale != 0) {
    for_each_span(zone_.number, [](PageNumber span) {
      relabel(span, {format::kMarkedEven, format::kYoung}, {format::kMarkedOdd, format::kYoung},
              Neighbours::kQuiet);
    });
    poke(zone_.marks_are_stale, 0);
  }

  if (report_.collection == Collection::kGenerational) {
    clean_cards(Cards::kScanAndClean);
    if (!mark_roots(world, SharedRoots::kToYoungBlocks)) return;
  } else {
    // Pairs with the load in is_dead(), for a thread that this pause has not stopped.
    publish(zone_.marked_life, zone_.marked_life ^ 1);
    if (zone_.has_barriers()) clean_cards(Cards::kClean);
    if (!mark_roots(world, SharedRoots::kAll)) return;
  }

  if (report_.collection != Collection::kConcurrentFull) return end_marking(world);
  zone_.policy.concurrent_marking_began();
  set_watching(true);
  set_phase_to_resume_in(Phase::kMarking, world);
}

bool Cycle::mark_roots(const WorldStopped& world, SharedRoots which) {
  root_bytes_ += zone_.pushes.begin_pause(which != SharedRoots::kAll);
  if (checks_stacks_later_ && !check_stacks(world)) return false;
  const auto scan = [&](Range range) {
    marker_.scan(range);
    root_bytes_ += range.size();
  };
  for_each_shared_root(zone_, world, which, scan,
                       [&](Address value, Address) { marker_.mark(value); });
  const std::size_t untouched_pages = for_each_thread_root(zone_, world, scan);
  root_bytes_ += untouched_pages * kUntouchedPageCostBytes +
                 zone_.references.unbarriered_roots * kRootValueCostBytes;
  return true;
}

// Any store may have gone into a block without barriers, so the cards of such a block stay dirty.
void Cycle::clean_cards(Cards action) {
  const bool may_stay_dirty = peek(zone_.has_unbarriered_blocks);
  clean_dirty_cards(zone_.number, [&](Range card) {
    if (action == Cards::kScanAndClean) scan_dirty_card(card);
    if (!may_stay_dirty || !has_unbarriered_block(card)) return;
    poke(card_of(card.begin), format::kDirtyCard);
    root_bytes_ += kCardBytes;
  });
}

bool Cycle::has_unbarriered_block(Range card) const {
  const CellFinder finder(zone_.number);
  for (Address next = card.begin; next < card.end;) {
    const Cell cell = finder.at(next);
    if (format::is_block(cell.life()) && is_of_unbarriered_type(cell)) return true;
    next = cell.range().end;
  }
  return false;
}

void Cycle::scan_dirty_card(Range card) {
  ++report_.dirty_cards;
  const CellFinder finder(zone_.number);
  Range pending;  // Neighbouring old blocks are scanned as one.
  for (Address next = card.begin; next < card.end;) {
    const Cell cell = finder.at(next);
    next = cell.range().end;
    if (cell.life() != zone_.marked_life) continue;
    zone_.classes.for_each_scanned_range(cell, [&](Range range) {
      range = {std::max(range.begin, card.begin), std::min(range.end, card.end)};
      if (range.begin >= range.end) return;
      if (range.begin != pending.end) marker_.scan_later(std::exchange(pending, range));
      pending.end = range.end;
    });
  }
  marker_.scan_later(pending);
}

bool Cycle::mark_some(std::size_t blocks) {
  marker_.adopt_phase();
  constexpr std::size_t kStep = 256;
  for (; blocks > 0; blocks -= std::min(blocks, kStep)) {
    if (marker_.drain_own_work(std::min(blocks, kStep)) && !marker_.take_shared_work()) return true;
  }
  return false;
}

bool Cycle::end_concurrent_marking() {
  for (int resumptions = 0; zone_.is_marking(); ++resumptions) {
    marker_.adopt_phase();
    // Half of the processors are left to the program.
    zone_.mark_pool.drain(marker_, (std::max(helpers_, 1U) - 1) / 2);
    const bool paused = pause([&](const WorldStopped& world) {
      if (!mark_roots(world, SharedRoots::kWithoutBarrier)) return;
      // Marking dirties no cards, so the only dirty ones are those of blocks without barriers.
      if (peek(zone_.has_unbarriered_blocks)) clean_cards(Cards::kScanAndClean);
      if (resumptions < kMostResumptions && !mark_some(kMostBlocksInLastPause)) {
        return set_phase_to_resume_in(Phase::kMarking, world);
      }
      end_marking(world);
    });
    if (!paused) {
      if (zone_.is_marking()) abandon_marking();
      return false;
    }
  }
  return true;
}

void Cycle::abandon_marking() {
  poke(zone_.marks_are_stale, 1);
  set_phase(Phase::kIdle);
  set_watching(false);
}

void Cycle::abandon_in_child() {
  zone_.mark_pool.forget_markers();
  if (zone_.is_marking()) abandon_marking();
  if (zone_.phase != Phase::kFinalizing || was_cut_short_) return;
  // The parent runs the finalizers and callbacks. The fork may have caught it changing this list,
  // so we make a new one without destroying the old.
  new (&weak_callbacks_) WeakCallbacks;
  runs_program_code_ = false;
  finish();
}

void Cycle::forget_finalizers_in_child() {
  calls_finalizers_ = 0;
  zone_.backlog.forget_in_child();
  zone_.finalizer_watch.end();
}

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

void Cycle::check(const WorldStopped& world) {
  const std::optional<MissedBlock> missed = check_marks(zone_, world);
  if (!missed) return;
  // Relabel the unmarked blocks as young. Whichever kind of collection this was, `gc verify` then
  // sees an old block that points at a young one from a clean card.
  for_each_span(zone_.number, [&](PageNumber span) {
    relabel(span, {static_cast<Life>(zone_.marked_life ^ 1), format::kYoung}, {},
            Neighbours::kQuiet);
  });
  set_phase(Phase::kIdle);
  abort_for(zone_, "heap", *missed);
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

void Cycle::end_marking(const WorldStopped& world) {
  drain();
  follow_associations();
  if (zone_.has(format::kChecking)) check(world);

  // Before the world resumes, so that no weak read returns a block that is judged dead.
  report_.cleared_weak_slots = clear_weak_slots(false);
  const auto is_dead_now = [&](const Cell& block) { return is_unmarked(block.address); };
  dead_watches_ = watches_where(zone_, is_dead_now);
  keep_for_finalizers();
  if (zone_.references.weak_slots.has_long_ones()) {
    report_.cleared_weak_slots += clear_weak_slots(true);
  }
  zone_.pushes.marking_ended();
  if (zone_.observer != nullptr) zone_.observer->marking_ended();
  kept_watches_ = dead_watches_ & ~watches_where(zone_, is_dead_now);

  report_.marked_bytes = zone_.mark_pool.marked_bytes;
  report_.marking = now() - report_.start;
  const bool generational = report_.collection == Collection::kGenerational;
  zone_.marked_bytes = report_.marked_bytes + (generational ? zone_.marked_bytes : 0);
  zone_.policy.marking_ended(report_.collection, was_requested_,
                             {report_.marked_bytes, zone_.mark_pool.unscanned_bytes, root_bytes_});
  // The phase changes first, so that a lookup finds the garbage from the moment that it is dead.
  set_phase_to_resume_in(Phase::kFinalizing, world);
  const std::uint64_t earlier =
      peek(generational ? zone_.generational_collections : zone_.full_collections);
  const format::Ending ending{.number = static_cast<std::uint32_t>(earlier + 1),
                              .kind = generational ? format::EventKind::kGenerationalCollection
                                                   : format::EventKind::kFullCollection};
  zone_.space.condemn_unmarked(ending);
  runs_program_code_ = !weak_callbacks_.empty() || has_dead_objects(zone_);
  set_watching(runs_program_code_);
  // With no finalizer to run, we release the garbage within the pause. Otherwise the threads that
  // resume would find nothing to sweep, and would grow the heap.
  if (!runs_program_code_ && dead_watches_ == 0) release_garbage();
}

void Cycle::release_garbage() {
  // The collector thread has left the zone by now, so a pause would not stop it. Holding the
  // registry keeps out the pause of a checked local collection, which reads the tables and the
  // garbage without a lock.
  const Lock registry(thread_registry);
  forget_garbage(zone_, entries_to_judge());
  const DataLock lock(zone_.space.monitor);
  set_phase(Phase::kIdle);
  zone_.space.allow_sweeping();
}

bool Cycle::finalize() {
  LIBAUTO_ASSERT(zone_.current_phase() == Phase::kFinalizing);
  const Nanoseconds start = now();
  const ProgramCode program_code(zone_);
  renew_exit_hook();  // These finalizers may use any global that has been constructed so far.
  // Pairs with stop_finalizers() in exit.cpp. Each side stores its own flag and then loads the
  // other's, so at least one of them sees the other.
  __atomic_store_n(&calls_finalizers_, 1, __ATOMIC_SEQ_CST);
  FinalizerWatch& watch = zone_.finalizer_watch;
  watch.begin();
  // No cycle may follow while these run: it could free the callbacks that are still to come.
  weak_callbacks_.run([&] {
    watch.note_step();
    return is_exiting();
  });
  const Vector<Address> objects = list_dead_objects(zone_);
  zone_.backlog.allow();
  finalize_objects(zone_, objects);
  const bool is_still_ours = zone_.backlog.forbid();
  if (!is_still_ours) {
    zone_.backlog.work_off();
  } else if (!is_exiting()) {
    settle_resurrections(zone_,
                         [](const Cell& block) { return block.life() != format::kCondemned; });
  }
  watch.end();
  // Pairs with the load in wait_for_finalizer(). Either that sees 0, or we see below that the
  // process is exiting, and wake it.
  __atomic_store_n(&calls_finalizers_, 0, __ATOMIC_SEQ_CST);
  if (is_still_ours) report_.finalizing = now() - start;
  if (is_exiting()) {
    if (is_still_ours) poke(was_cut_short_, true);
    futex_wake_all(calls_finalizers_);
  }
  return is_still_ours;
}

bool Cycle::wait_for_finalizer(Patience& patience) const {
  while (load(calls_finalizers_, __ATOMIC_SEQ_CST) != 0) {
    const Nanoseconds sleep = patience.next_sleep();
    if (sleep == 0) return false;
    futex_wait(calls_finalizers_, 1, sleep);
  }
  return true;
}

bool Cycle::finish() {
  if (runs_program_code_ && !finalize()) return false;
  if (was_cut_short_) return true;
  if (zone_.current_phase() == Phase::kFinalizing) release_garbage();
  set_watching(false);
  if (peek(zone_.references.due_finalizers) == 0) zone_.policy.finalizers_have_run();
  zone_.statistics.record(report_);
  return true;
}

bool Cycle::end_without_finalizers() {
  if (!zone_.backlog.is_allowed()) return false;
  bool has_ended = false;
  with_world_stopped(zone_.thread_mask(), kForever, [&](const WorldStopped& world) {
    has_ended = zone_.backlog.begin(world);
    if (!has_ended) return;
    release_garbage();
    set_watching(false);
  });
  if (has_ended) zone_.statistics.record(report_);
  return has_ended;
}

void Cycle::set_watching(bool watching) {
  // fork() takes this monitor too, so a child never finds `is_watching_` changed and the barriers
  // not.
  const DataLock lock(zone_.references.monitor);
  if (std::exchange(is_watching_, watching) == watching) return;
  watching ? watch_barriers(zone_) : stop_watching_barriers(zone_);
}

}  // namespace libauto
