// The part of a cycle that follows its last pause: running the finalizers, and ending.
#include "libauto/collect/exit.h"
#include "libauto/collect/finalization.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/resurrection.h"
#include "libauto/os/assertions.h"

namespace libauto {

using format::Phase;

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
  set_watch(Watch::kNothing);
  if (peek(zone_.references.due_finalizers) == 0) zone_.policy.finalizers_have_run();
  zone_.policy.cycle_ended(report_.collection, report_.marking, report_.finalizing);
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
    set_watch(Watch::kNothing);
    zone_.policy.cycle_ended(report_.collection, report_.marking, 0);
  });
  if (has_ended) zone_.statistics.record(report_);
  return has_ended;
}

}  // namespace libauto
