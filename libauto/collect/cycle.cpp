#include "libauto/collect/cycle.h"

#include <algorithm>

#include "libauto/collect/barrier.h"
#include "libauto/collect/checker.h"
#include "libauto/collect/finalization.h"
#include "libauto/collect/marker_threads.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/roots.h"
#include "libauto/collect/watches.h"
#include "libauto/heap/states.h"
#include "libauto/os/assertions.h"

namespace libauto {
namespace {

using format::Phase;

// If the pause that should end marking finds more blocks than this still to mark, it resumes the
// world and marks concurrently again. It does so at most kMostResumptions times.
constexpr std::size_t kMostBlocksInLastPause = 20'000;
constexpr int kMostResumptions = 4;
// Written pages add the marked blocks on them, which are quicker to scan.
constexpr std::size_t kMostBlocksWithPages = 100'000;
constexpr std::size_t kBlocksBetweenClockReadings = 4096;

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

bool Cycle::zone_is_marking() const { return zone_.is_marking(); }

bool Cycle::mark(Collection collection, bool was_requested) {
  if (observe_and_retry(was_requested, [&] { return begin(collection, was_requested); }) &&
      end_concurrent_marking()) {
    return true;
  }
  // If the observer said no, a cycle that was open goes on.
  if (!zone_.is_marking()) give_up();
  return false;
}

bool Cycle::take_next_pause() {
  LIBAUTO_ASSERT(!has_work());
  const bool has_paused = zone_.is_marking() ? try_to_end_marking() : observe_and_retry(false, [&] {
    return begin(Collection::kConcurrentFull, false);
  });
  return has_paused && !zone_.is_marking();
}

void Cycle::give_up() {
  if (zone_.is_marking()) abandon_marking();
  work(kForever);
}

// `attempt` makes one pause.
bool Cycle::observe_and_retry(bool was_requested, FunctionRef<bool()> attempt) {
  const CollectionObserver* const observer = zone_.observer;
  for (unsigned tries = 1;; ++tries) {
    is_last_try_ = tries == kMostTriesForStacks;
    if (observer != nullptr && !observer->may_pause(was_requested)) {
      zone_.policy.collection_failed();
      return false;
    }
    const bool has_paused = attempt();
    if (observer != nullptr) observer->pause_ended(has_paused && !zone_.is_marking());
    if (has_paused || stacks_ != Stacks::kSwitching) return has_paused;
    const std::uint32_t never_woken = 0;
    futex_wait(never_woken, 0, kFirstWaitForStacks << tries);
  }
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
  pause_start_ = now();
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
    if (zone_.current_phase() == Phase::kPaused) abandon_marking();
    tell_of_paused_threads(world, false);
  });
  const bool stacks_are_known = stacks_ == Stacks::kKnown;
  report_.last_pause = now() - pause_start_;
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
  if (!zone_.has_barriers()) {
    give_up();
    zone_.set(format::kTracksPages, false);
    const bool is_tracking =
        collection == Collection::kConcurrentFull && zone_.may_track_pages() && pages_.begin();
    if (!is_tracking) collection = Collection::kFull;
  }
  report_ = {.collection = collection, .start = now()};
  was_requested_ = was_requested;
  resumptions_ = 0;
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
    if (!mark_roots(world, SharedRoots::kToYoungBlocks, true)) return;
  } else {
    // Pairs with the load in is_dead(), for a thread that this pause has not stopped.
    publish(zone_.marked_life, zone_.marked_life ^ 1);
    if (zone_.has_barriers()) clean_cards(Cards::kClean);
    if (!mark_roots(world, SharedRoots::kAll, false)) return;
  }

  if (report_.collection != Collection::kConcurrentFull) return end_marking(world);
  zone_.policy.concurrent_marking_began();
  if (zone_.has_barriers()) set_watch(Watch::kMarking);
  resume_marking(world);
}

bool Cycle::mark_roots(const WorldStopped& world, SharedRoots which, bool has_earlier_marks) {
  root_bytes_ += zone_.pushes.begin_pause(has_earlier_marks);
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

bool Cycle::mark_some(std::size_t blocks) {
  marker_.adopt_phase();
  constexpr std::size_t kStep = 256;
  for (; blocks > 0; blocks -= std::min(blocks, kStep)) {
    if (marker_.drain_own_work(std::min(blocks, kStep)) && !marker_.take_shared_work()) return true;
  }
  return false;
}

// Returns whether there is more.
bool Cycle::work_once(bool is_timed) {
  if (!zone_.is_marking()) return !pages_.release_some();
  if (is_ready_to_end_) return false;
  if (!pages_.protect_some()) return true;
  if (!is_timed) {
    marker_.adopt_phase();
    // Half of the processors are left to the program.
    zone_.mark_pool.drain(marker_, (std::max(helpers_, 1U) - 1) / 2);
  } else if (!mark_some(kBlocksBetweenClockReadings)) {
    return true;
  }
  // The last round of rescanning only queues its blocks. They must be scanned before the pause, so
  // the cycle is ready to end one call after that round.
  is_ready_to_end_ = !pages_.is_on() || has_rescanned_enough_;
  if (!is_ready_to_end_) has_rescanned_enough_ = pages_.rescan_some();
  return !is_ready_to_end_;
}

void Cycle::work(Nanoseconds limit) {
  const Nanoseconds start = now();
  while (work_once(limit != kForever) && now() - start < limit) continue;
}

void Cycle::resume_marking(const WorldStopped& world) {
  is_ready_to_end_ = has_rescanned_enough_ = false;
  set_phase_to_resume_in(Phase::kMarking, world);
}

// If the pause fails, marking is abandoned. Otherwise it has either ended, or goes on concurrently.
bool Cycle::try_to_end_marking() {
  const auto in_pause = [&](const WorldStopped& world) {
    const bool tracks_pages = pages_.is_on();
    if (!mark_roots(world, tracks_pages ? SharedRoots::kAll : SharedRoots::kWithoutBarrier, true)) {
      return resume_marking(world);
    }
    if (tracks_pages) {
      pages_.rescan_all();
    } else if (peek(zone_.has_unbarriered_blocks)) {
      // Marking dirties no cards, so the only dirty ones are those of blocks without barriers.
      clean_cards(Cards::kScanAndClean);
    }
    const bool may_resume = resumptions_++ < kMostResumptions &&
                            !(tracks_pages && (pages_.is_lost() || pages_.is_futile()));
    if (may_resume && !mark_some(tracks_pages ? kMostBlocksWithPages : kMostBlocksInLastPause)) {
      return resume_marking(world);
    }
    end_marking(world);
  };
  if (observe_and_retry(was_requested_, [&] { return pause(in_pause); })) return true;
  if (zone_.is_marking()) abandon_marking();
  return false;
}

bool Cycle::end_concurrent_marking() {
  while (zone_.is_marking()) {
    work(kForever);
    if (!try_to_end_marking()) return false;
  }
  return true;
}

void Cycle::abandon_marking() {
  poke(zone_.marks_are_stale, 1);
  set_phase(Phase::kIdle);
  set_watch(Watch::kNothing);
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

void Cycle::end_marking(const WorldStopped& world) {
  const Nanoseconds tracing_start = now();
  drain();
  const Nanoseconds tracing = now() - tracing_start;
  if (zone_.observer != nullptr) {
    zone_.pushes.call_for_roots(zone_.observer->roots_are_traced);
    drain();
  }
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
  poke(zone_.marked_bytes, report_.marked_bytes + (generational ? zone_.marked_bytes : 0));
  zone_.policy.marking_ended(report_.collection, was_requested_,
                             {.marked_bytes = report_.marked_bytes,
                              .unscanned_bytes = zone_.mark_pool.unscanned_bytes,
                              .root_bytes = root_bytes_,
                              .procedure_calls = zone_.pushes.procedure_calls(),
                              .was_tracking_futile = pages_.is_on() && pages_.is_futile(),
                              .root_time = tracing_start - pause_start_,
                              .tracing_time = tracing});
  // The phase changes first, so that a lookup finds the garbage from the moment that it is dead.
  set_phase_to_resume_in(Phase::kFinalizing, world);
  const std::uint64_t earlier =
      peek(generational ? zone_.generational_collections : zone_.full_collections);
  const format::Ending ending{.number = static_cast<std::uint32_t>(earlier + 1),
                              .kind = generational ? format::EventKind::kGenerationalCollection
                                                   : format::EventKind::kFullCollection};
  zone_.space.condemn_unmarked(ending);
  runs_program_code_ = !weak_callbacks_.empty() || has_dead_objects(zone_);
  set_watch(runs_program_code_ ? Watch::kFinalizers : Watch::kNothing);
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

void Cycle::set_watch(Watch watch) {
  // fork() takes this monitor too, so a child never finds `watch_` changed and the barriers not.
  const DataLock lock(zone_.references.monitor);
  const Watch before = std::exchange(watch_, watch);
  if (watch == Watch::kMarking) add(zone_.barrier_watchers, 1);
  if (watch == Watch::kFinalizers) watch_barriers(zone_);
  if (before == Watch::kMarking) subtract(zone_.barrier_watchers, 1);
  if (before == Watch::kFinalizers) stop_watching_barriers(zone_);
}

}  // namespace libauto
