// Who takes the next step of a cycle that is left open between turns. cycle.h says why one is.
#include <algorithm>

#include "libauto/collect/zone.h"
#include "libauto/os/assertions.h"

namespace libauto {
namespace {

// A program that allows no other thread takes turns with the marker, each for this long.
constexpr Nanoseconds kStepLength = kMillisecond;

}  // namespace

void Scheduler::work_on_open_cycle(Nanoseconds limit) {
  if (!zone_.cycle.has_work() || !take_turn()) return;
  is_between_pauses_ = true;
  {
    const Unlock unlock(monitor);
    zone_.cycle.work(limit);
    if (this_thread == peek(thread_) && !zone_.cycle.is_open()) zone_.statistics.record_sweep();
  }
  poke(next_step_, limit != kForever ? now() + kStepLength : 0);
  end_turn();
}

// The caller makes the pauses. The work between them goes to the collector thread, if the program
// allows one. Returns false if the caller has only asked that thread.
bool Scheduler::step_open_cycle_for(Nanoseconds limit) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller() && turn_ == nullptr);
  Cycle& cycle = zone_.cycle;
  const bool pauses = !cycle.has_work();
  if (pauses && take_turn()) run_cycle([&] { return cycle.take_next_pause(); });
  if (turn_ != nullptr || !cycle.has_work()) return true;
  if (cycle.may_use_threads() && this_thread != thread_ && !zone_.backlog.exists() &&
      start_thread()) {
    enqueue_once(Request::kWorkOfOpenCycle);
    return pauses;
  }
  if (!pauses) work_on_open_cycle(limit);
  return true;
}

bool Scheduler::step_open_cycle() {
  return step_open_cycle_for(std::max(kStepLength, zone_.policy.delay()));
}

void Scheduler::take_next_step() {
  const Lock lock(monitor);
  if (turn_ == nullptr && !is_caller_collecting()) step_open_cycle_for(kStepLength / 16);
}

// No freed memory is used again while a cycle is open, and a disabled one cannot end. We wait until
// that matters, because a program may disable collection often, for a moment each time.
bool Scheduler::must_give_up_open_cycle() const {
  return !is_enabled() && !is_collecting() && zone_.is_marking() && zone_.policy.is_far_behind();
}

}  // namespace libauto
