#include "libauto/collect/scheduler.h"

#include <sched.h>

#include <algorithm>

#include "libauto/collect/marker_threads.h"
#include "libauto/collect/mutators.h"
#include "libauto/os/assertions.h"

namespace libauto {
namespace {

constexpr std::size_t kStackBytes = 2 * kMiB;  // The program's finalizers run on it.
constexpr Nanoseconds kLongestSignalDelay = 10 * kMillisecond;
constexpr Nanoseconds kLongestRest = 10 * kSecond;

// How long a thread waits for one finalizer before it goes on. The finalizer may need a lock that
// the thread holds. We hardly wait for a type whose finalizer has stalled before, and a thread that
// has asked for the collection is in less of a hurry than one that allocates.
constexpr Nanoseconds kPatienceToAllocate = 50 * kMillisecond;
constexpr Nanoseconds kPatienceWithKnownStall = 2 * kMillisecond;
constexpr Nanoseconds kPatienceToCollect = kSecond;
constexpr Nanoseconds kPatienceWithFrees = 2 * kMillisecond;
constexpr Nanoseconds kProgressInterval = kMillisecond;
constexpr std::size_t kLeastGraceBytes = 16 * kMiB;

// Stands for the collector thread, which may not have a record yet when it is handed the turn.
const Thread* const kCollectorThread = &no_thread;

}  // namespace

Scheduler::Scheduler(Zone& zone) : monitor(zone.name, "scheduler"), zone_(zone) {}

bool Scheduler::is_enabled() const {
  return peek(zone_.disable_count) == 0 && !zone_.cycle.was_cut_short();
}

bool Scheduler::has_turn() const {
  return this_thread != kCollectorThread && peek(turn_) == this_thread;
}

bool Scheduler::is_caller_collecting() const {
  return has_turn() || (zone_.backlog.exists() && this_thread == peek(thread_));
}

bool Scheduler::is_finalizing() const { return peek(is_finalizing_) || zone_.backlog.exists(); }

void Scheduler::disable() {
  const Lock lock(monitor);
  poke(zone_.disable_count, zone_.disable_count + 1);
  // Another thread's reenable() may let a new turn begin, so only the present one is waited for.
  const std::uint64_t turn = turns_ended_;
  while (turn_ != nullptr && turns_ended_ == turn && !is_finalizing_ && !is_between_pauses_ &&
         !has_turn()) {
    wait(kForever);
  }
}

void Scheduler::reenable() {
  const Lock lock(monitor);
  if (zone_.disable_count > 0) poke(zone_.disable_count, zone_.disable_count - 1);
}

bool Scheduler::start_thread() {
  const Lock lock(monitor);
  const auto run = [](void* self) { static_cast<Scheduler*>(self)->serve(); };
  if (!thread_is_started_) {
    thread_is_started_ =
        libauto::start_thread(format::Role::kCollector, "auto collector", kStackBytes, run, this);
  }
  return thread_is_started_;
}

void Scheduler::serve() {
  const Lock lock(monitor);
  poke(thread_, this_thread);
  for (;;) {
    if (is_handed_over_) {
      finish_handed_over_cycle();
    } else if (queue_.empty() || turn_ != nullptr) {
      monitor.wait();
    } else {
      const Job job = queue_.front();
      queue_.erase(queue_.begin());
      running_ = job.request;
      if (job.request == Request::kWorkOfOpenCycle) {
        work_on_open_cycle(kForever);
      } else if (job.request != Request::kNone) {
        run_request(job.request, kForever);
      }
      running_ = Request::kNone;
      if (job.callback == nullptr) continue;
      const Unlock unlock(monitor);
      const ProgramCode program_code(zone_);
      job.callback(job.context);
    }
  }
}

void Scheduler::finish_handed_over_cycle() {
  LIBAUTO_ASSERT(monitor.is_held_by_caller() && is_handed_over_);
  is_handed_over_ = false;
  poke(turn_, this_thread);
  finish_cycle();
}

void Scheduler::finish_cycle() {
  LIBAUTO_ASSERT(monitor.is_held_by_caller() && has_turn());
  bool still_has_turn = false;
  {
    const Unlock unlock(monitor);
    still_has_turn = zone_.cycle.finish();
    // A zone with an observer releases its pages in steps, unless this is our own thread.
    if (still_has_turn && (zone_.observer == nullptr || this_thread == peek(thread_))) {
      zone_.cycle.work(kForever);
    }
    // After a concurrent collection we finish the sweep now. Otherwise the next cycle would have to
    // begin with it, perhaps on one of the program's threads. And if the heap has shrunk, there may
    // be no next cycle to give its pages back. A quarantine must poison the garbage without delay.
    const bool has_shrunk = zone_.policy.has_heap_shrunk();
    const bool was_concurrent = zone_.cycle.report().collection == Collection::kConcurrentFull;
    if (still_has_turn && (has_shrunk || zone_.space.has_quarantine() ||
                           (was_concurrent && !zone_.cycle.is_open()))) {
      zone_.statistics.record_sweep();
      if (has_shrunk) trim_arena(zone_.number, zone_.policy.wanted_spare_bytes());
    }
  }
  if (!zone_.backlog.exists()) poke(stalls_, 0);
  still_has_turn ? end_turn() : monitor.notify_all();
}

bool Scheduler::is_ahead_of_finalizers() const {
  if (!is_finalizing()) return false;
  const std::size_t grace =
      peek(stalls_) * std::max(zone_.policy.headroom_bytes(), kLeastGraceBytes);
  if (zone_.backlog.is_outrun(grace)) return true;
  return peek(is_finalizing_) && zone_.policy.is_ahead_of_finalizers(grace);
}

// The patience grows with each stall. So a finalizer that is only slow is waited for in the end,
// which bounds the garbage, while one that is blocked costs little time for each grace.
void Scheduler::give_up_on_stalled_finalizer(Nanoseconds patience) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller());
  const bool is_on_collector = zone_.backlog.exists() || turn_ == kCollectorThread;
  const Thread* finalizing = is_on_collector ? thread_ : turn_;
  if (!is_finalizing() || finalizing == nullptr) return;
  FinalizerWatch& watch = zone_.finalizer_watch;
  const Nanoseconds stall = watch.measure_stall(*finalizing);
  const bool is_known =
      stalls_ == 0 && stall >= kPatienceWithKnownStall && watch.is_known_to_stall();
  if (!is_known && stall < patience + stalls_ * kPatienceToAllocate) return;
  poke(stalls_, stalls_ + 1);
  watch.report_stall();
  // We keep the monitor during this pause, so that the collector thread finds the turn ended.
  if (turn_ != nullptr && turn_ == thread_ && zone_.cycle.end_without_finalizers()) end_turn();
}

// A frozen thread holds off the program's signals, but a wait can be long. So we let them in from
// time to time, with the monitor released, where a handler that calls longjmp or exit() leaves
// nothing locked.
void Scheduler::wait(Nanoseconds timeout) {
  if (!is_frozen()) return monitor.wait(timeout);
  monitor.wait(std::min(timeout, kLongestSignalDelay));
  if (!has_held_signal()) return;
  const Unlock unlock(monitor);
  const Thawed handlers_run;
}

bool Scheduler::wait_for_turn_to_end(std::uint64_t turn, Patience& patience) {
  while (turns_ended_ == turn) {
    if (is_handed_over_ && this_thread == thread_) {
      finish_handed_over_cycle();
    } else if (const Nanoseconds sleep = patience.next_sleep()) {
      wait(is_finalizing_ ? std::min(sleep, kLongestSignalDelay) : sleep);
      if (is_finalizing_ && stalls_ == 0) give_up_on_stalled_finalizer(kPatienceToCollect);
    } else {
      return false;
    }
  }
  return true;
}

bool Scheduler::wait_for_free_turn(Nanoseconds limit) {
  Patience patience(limit);
  while (turn_ != nullptr) {
    if (!wait_for_turn_to_end(turns_ended_, patience)) return false;
  }
  return true;
}

bool Scheduler::wait_for_backlog(Nanoseconds limit) {
  for (Patience patience(limit); zone_.backlog.exists();) {
    const Nanoseconds sleep = patience.next_sleep();
    if (sleep == 0) return false;
    wait(sleep);
  }
  return true;
}

// False if collection is disabled.
bool Scheduler::take_turn() {
  LIBAUTO_ASSERT(monitor.is_held_by_caller() && turn_ == nullptr);
  if (!is_enabled()) return false;
  poke(turn_, &current_thread());
  turn_start_ = now();
  return true;
}

void Scheduler::end_turn() {
  LIBAUTO_ASSERT(monitor.is_held_by_caller() && turn_ != nullptr);
  const Nanoseconds end = now();
  const std::size_t duty = std::clamp<std::size_t>(zone_.settings.duty_cycle_percent, 1, 100);
  rest_until_ = end + std::min((end - turn_start_) * (100 - duty) / duty, kLongestRest);
  poke(turn_, nullptr);
  poke(is_finalizing_, false);
  is_between_pauses_ = false;
  ++turns_ended_;
  monitor.notify_all();
}

// The caller has the turn. This ends the turn, or hands it to the collector thread to run the
// finalizers.
Scheduler::Outcome Scheduler::run_cycle(FunctionRef<bool()> mark) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller() && has_turn());
  bool marked = false;
  {
    const Unlock unlock(monitor);
    marked = mark();
  }
  if (!marked) {
    end_turn();
    return Outcome::kNotMarked;
  }
  const Vector<Address> finalizer_cycles = zone_.cycle.take_finalizer_cycles();
  const bool finalizes = zone_.cycle.runs_program_code();
  poke(is_finalizing_, finalizes);
  if (finalizes) monitor.notify_all();
  if (finalizes && this_thread != thread_ && start_thread()) {
    is_handed_over_ = true;
    poke(turn_, kCollectorThread);
  } else {
    finish_cycle();
  }
  report_finalizer_cycles(finalizer_cycles);
  return finalizes ? Outcome::kFinalizes : Outcome::kNothingToFinalize;
}

Scheduler::Outcome Scheduler::run_cycle(Collection collection, bool was_requested) {
  return run_cycle([&] {
    return collection != Collection::kNone && zone_.cycle.mark(collection, was_requested);
  });
}

// If outside memory has caused the collection, its finalizers call free() while the program calls
// malloc(). The two would keep putting each other to sleep on malloc's lock, so the program waits,
// unless the finalizers turn out to be slow.
void Scheduler::run_due_cycle(Collection collection) {
  const bool frees_outside_memory = zone_.policy.has_outside_memory_grown();
  const std::uint64_t turn = turns_ended_;
  if (run_cycle(collection, false) != Outcome::kFinalizes || !frees_outside_memory) return;
  Patience patience(kPatienceWithFrees);
  wait_for_turn_to_end(turn, patience);
}

void Scheduler::add_job(const Job& job) {
  queue_.push_back(job);
  monitor.notify_all();
}

void Scheduler::enqueue_once(Request request) {
  const auto is_same = [&](const Job& job) { return job.request == request; };
  if (running_ != request && std::ranges::none_of(queue_, is_same)) add_job({request});
}

void Scheduler::report_finalizer_cycles(const Vector<Address>& blocks) {
  if (blocks.empty() || zone_.observer == nullptr) return;
  const Unlock unlock(monitor);
  const ProgramCode program_code(zone_);
  const CancellationHeldOff uncancellable;  // An allocation is no cancellation point.
  for (const Address block : blocks) zone_.observer->finalizer_cycle(pointer_to(block));
}

Collection Scheduler::choose_collection(Request request) {
  if (request == Request::kWhateverIsDue) return zone_.policy.due();
  if (request == Request::kFullInOnePause) return Collection::kFull;
  if (!zone_.has_barriers()) {
    return zone_.always_tracks_pages() ? Collection::kConcurrentFull : Collection::kFull;
  }
  const bool generational = peek(zone_.control.disable_generational) == 0 &&
                            (request == Request::kGenerational ||
                             (request == Request::kRatio &&
                              generational_in_a_row_ < peek(zone_.control.full_vs_gen_frequency)));
  if (request == Request::kRatio) {
    generational_in_a_row_ = generational ? generational_in_a_row_ + 1 : 0;
  }
  return generational ? Collection::kGenerational : Collection::kConcurrentFull;
}

// False if a wait took longer than `patience`.
bool Scheduler::run_request(Request request, Nanoseconds patience) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller());
  const bool was_requested = request != Request::kWhateverIsDue;
  const std::size_t limit = request == Request::kExhaustive ? zone_.settings.exhaustive_limit : 1;
  // A caller that is in a hurry wants memory, and a collection can free that without the backlog.
  const bool needs_finalizers = patience == kForever || request == Request::kExhaustive;
  const auto wait_for_finalizers = [&] { return !needs_finalizers || wait_for_backlog(patience); };
  std::size_t fewest_bytes = ~std::size_t{0};
  for (std::size_t round = 0; limit == 0 || round < limit; ++round) {
    if (!wait_for_finalizers() || !wait_for_free_turn(patience)) return false;
    if (!take_turn()) return true;
    const std::uint64_t turn = turns_ended_;
    const Outcome outcome = run_cycle(choose_collection(request), was_requested);
    if (Patience for_end(patience); !wait_for_turn_to_end(turn, for_end)) return false;
    if (!wait_for_finalizers()) return false;
    if (outcome == Outcome::kNotMarked || !was_requested) return true;
    const Unlock unlock(monitor);
    const SweepTotals totals = zone_.statistics.record_sweep();
    trim_arena(zone_.number, zone_.policy.wanted_spare_bytes());
    // We go round again if finalizers ran, since they may have released more blocks, or if the heap
    // is still shrinking. Freeing alone is no reason: other threads may make garbage for ever.
    const bool is_falling = totals.kept_bytes < std::exchange(fewest_bytes, totals.kept_bytes);
    if (totals.freed_blocks == 0 || (!is_falling && outcome != Outcome::kFinalizes)) break;
  }
  if (request == Request::kFull || request == Request::kExhaustive) count_survivors();
  return true;
}

void Scheduler::count_survivors() {
  const Unlock unlock(monitor);
  // The registry keeps out a pause, which walks the tables without their monitor.
  const Lock registry(thread_registry);
  const DataLock lock(zone_.references.monitor);
  if (zone_.references.tracking_depth == 0) return;
  zone_.references.notes.for_each(Entries::kAll, [](format::BlockNote& note) {
    if (note.tracked != 0) ++note.tracked;
  });
}

bool Scheduler::is_due() const {
  if (is_caller_collecting()) return false;
  if (!is_enabled()) return must_give_up_open_cycle();
  if (is_ahead_of_finalizers()) return true;
  if (!is_collecting()) {
    if (!zone_.cycle.is_open()) return zone_.policy.due() != Collection::kNone;
    if (now() >= peek(next_step_)) return true;
  }
  return !peek(is_finalizing_) && zone_.policy.delay() != 0;
}

void Scheduler::catch_up_if_due() {
  if (is_due()) run_frozen([&] { catch_up(); });
}

void Scheduler::catch_up() {
  if (must_give_up_open_cycle()) return between_collections([&] { zone_.cycle.give_up(); });
  const Lock lock(monitor);
  // The collector thread comes here when a callback allocates. It cannot queue the work for itself,
  // so it does the work now.
  const bool is_collector = this_thread == thread_;
  if (is_collector && is_handed_over_) finish_handed_over_cycle();
  while (is_ahead_of_finalizers()) {
    wait(kProgressInterval);
    give_up_on_stalled_finalizer(kPatienceToAllocate);
  }
  const Collection due = turn_ == nullptr ? zone_.policy.due() : Collection::kNone;
  const bool needs_steps = due == Collection::kConcurrentFull && zone_.observer != nullptr;
  if (turn_ == nullptr && (needs_steps || zone_.cycle.is_open())) {
    if (step_open_cycle()) return;
  } else if (turn_ == nullptr) {
    const bool is_collector_busy = is_collector || zone_.backlog.exists();
    if (due != Collection::kConcurrentFull || is_collector_busy || !start_thread()) {
      if (take_turn()) run_due_cycle(due);
      return;
    }
    enqueue_once(Request::kWhateverIsDue);
  }
  const Nanoseconds delay = is_finalizing_ ? 0 : zone_.policy.delay();
  if (delay == 0) return;
  const std::uint64_t turn = turns_ended_;
  const Nanoseconds deadline = now() + delay;
  if (zone_.is_marking()) assist(deadline);
  Patience patience(deadline - std::min(deadline, now()));
  wait_for_turn_to_end(turn, patience);
}

// A thread that is ahead of the marker marks too. A marker thread in its place would still be at
// work when the program goes on, and would take turns with it on one processor.
void Scheduler::assist(Nanoseconds deadline) {
  const Unlock unlock(monitor);
  Mutator& mutator = mutator_for(zone_);
  if (mutator.marker == nullptr) mutator.marker = make_metadata<Marker>(zone_);
  // Between its drains the collector has other work. With a processor to spare we stay awake for
  // the next drain: a virtual machine may take far longer than the delay to wake an idle processor.
  for (;; sched_yield()) {
    zone_.mark_pool.assist(*mutator.marker, deadline);
    const bool has_more = is_collecting() && zone_.is_marking() && now() < deadline;
    if (!has_more || !zone_.policy.has_spare_processor()) return;
  }
}

bool Scheduler::collect_and_wait(Request request, Nanoseconds patience) {
  // A finalizer cannot wait for the collection that is running it.
  if (is_caller_collecting()) {
    enqueue(request, true);
    return true;
  }
  bool has_ended = false;
  run_frozen([&] {
    const Lock lock(monitor);
    has_ended = run_request(request, patience);
  });
  return has_ended;
}

void Scheduler::between_collections(FunctionRef<void()> action) {
  run_frozen([&] {
    const Lock lock(monitor);
    wait_for_free_turn(kForever);
    poke(turn_, this_thread);
    turn_start_ = now();
    {
      const Unlock unlock(monitor);
      action();
    }
    end_turn();
  });
}

void Scheduler::enqueue(Request request, bool coalesce) {
  if (!is_enabled()) return;
  if (!start_thread()) {
    if (!has_turn()) collect_and_wait(request);
    return;
  }
  const Lock lock(monitor);
  coalesce ? enqueue_once(request) : add_job({request});
}

void Scheduler::enqueue_callback(auto_zone_callback_t callback, void* context) {
  if (!start_thread()) {
    const ProgramCode program_code(zone_);
    return callback(context);
  }
  const Lock lock(monitor);
  add_job({Request::kNone, callback, context});
}

void Scheduler::forget_other_threads_in_child() {
  const Lock lock(monitor);
  zone_.cycle.forget_pages_in_child();
  queue_.clear();
  is_handed_over_ = false;
  if (thread_ != this_thread) {
    if (turn_ != this_thread) zone_.cycle.forget_finalizers_in_child();
    stalls_ = 0;
    thread_ = nullptr;
    thread_is_started_ = false;
    running_ = Request::kNone;
  }
  if (turn_ == nullptr || turn_ == this_thread) return;
  zone_.cycle.abandon_in_child();
  end_turn();
}

}  // namespace libauto
