#include "libauto/threads/world.h"

#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "auto_zone.h"
#include "libauto/os/assertions.h"
#include "libauto/os/at_scope_exit.h"
#include "libauto/os/log.h"
#include "libauto/os/modules.h"
#include "libauto/os/published.h"
#include "libauto/threads/obstacles.h"
#include "libauto/threads/thread_roots.h"

// A debugger breaks here to learn the signal before it is first sent.
extern "C" [[gnu::noinline, gnu::used, gnu::visibility("default")]] void
auto_stop_signal_published() {
  asm volatile("# auto_stop_signal_published" ::: "memory");
}

namespace libauto {

constinit Monitor pause_gate("pause gate");

namespace {

constexpr Nanoseconds kProbeInterval = 50 * kMillisecond;
// How long a thread may keep the signal blocked. We count probes and not time, because the clock
// runs on while a debugger holds the process.
constexpr int kProbesForBlockedSignal = 60;
// No Busy section needs this much of a processor's time.
constexpr Nanoseconds kLongestBusySection = 3 * kSecond;

// In our own TSan build, a signal's handler runs only when its thread next calls into TSan. That
// has three consequences. A system call must not restart, or the handler would never run. A thread
// that began to wait after the signal came needs another signal. And the context that the handler
// is given is out of date, so the thread must save its registers afresh.
#ifdef LIBAUTO_UNDER_TSAN
constexpr bool kSignalsComeLate = true;
#else
constexpr bool kSignalsComeLate = false;
#endif

std::uint32_t resumptions;

int stop_signal() { return static_cast<int>(published.stop_signal); }

void wait_while_in(const Thread& thread, format::StopState state) {
  for (;;) {
    // Pairs with the add() in wake_resumed_threads(). We read the count before the state, so a
    // resumption between this load and the wait changes the count, and the wait returns at once.
    const std::uint32_t seen = load(resumptions);
    // Pairs with the changes in resume(): we then see all that the pause did.
    if (load(thread.stop_state) != state) return;
    futex_wait(resumptions, seen);
  }
}

void park(Thread& thread) {
  LIBAUTO_ASSERT(!is_busy());
  // This fails if the stop was given up. Otherwise it pairs with the load in wait_until_parked():
  // the pause then sees this thread's roots, and all that the thread did before.
  if (!compare_and_swap(thread.stop_state, format::kStopRequested, format::kParked)) return;
  futex_wake_one(thread.stop_state);
  wait_while_in(thread, format::kParked);
}

bool is_out_of_the_way(const Thread& thread) {
  const std::uint32_t state = load(thread.stop_state);
  return state == format::kParked || state == format::kAwayInPause;
}

// Returns whether the thread needs the signal. One that is held or away does not.
bool request_stop(Thread& thread) {
  // These race with go_away() and come_back(). The first pairs with the load in on_stop_signal().
  while (!compare_and_swap(thread.stop_state, format::kRunning, format::kStopRequested)) {
    compare_and_swap(thread.stop_state, format::kAway, format::kAwayInPause);
    if (is_out_of_the_way(thread)) return false;
    if (load(thread.stop_state) == format::kStopRequested) break;
  }
  return true;
}

// Returns whether the thread may be waiting for this.
bool resume(Thread& thread) {
  if (compare_and_swap(thread.stop_state, format::kAwayInPause, format::kAway)) return true;
  // A thread that did not stop in time may be parking just now, so the order of these matters. They
  // pair with the load in wait_while_in().
  return !compare_and_swap(thread.stop_state, format::kStopRequested, format::kRunning) &&
         compare_and_swap(thread.stop_state, format::kParked, format::kRunning);
}

void wake_resumed_threads(bool any_is_waiting) {
  add(resumptions, 1);
  if (any_is_waiting) futex_wake_all(resumptions);
}

void on_stop_signal(int, siginfo_t*, void* context) {
  Thread& thread = *this_thread;
  if (peek(thread.activity) != format::kIdle || load(thread.stop_state) != format::kStopRequested) {
    return;
  }
  if constexpr (kSignalsComeLate) {
    // Parking freezes the thread, and we may have interrupted it half way into or out of a freeze
    // of its own. That one must still find what it saved, or the thread could never be cancelled
    // again.
    const Freezing interrupted = thread.freezing;
    park_after_busy();
    thread.freezing = interrupted;
    return;
  }
  const ucontext_t& interrupted = *static_cast<ucontext_t*>(context);
  note_alternate_stack(thread, interrupted.uc_stack);
  publish(thread.signal_context, address_of(context));
  // A frozen thread can still run the program's handler of a fault. That handler's frames lie below
  // the saved stack pointer, and would not be scanned. We can tell that a handler is running
  // because the set of blocked signals has changed, and then we use the interrupted registers
  // instead.
  const Address frozen = thread.saved_registers;
  if (read_word(address_of(&interrupted.uc_sigmask)) != thread.freezing.mask) {
    publish(thread.saved_registers, 0);
  }
  park(thread);
  publish(thread.saved_registers, frozen);
  publish(thread.signal_context, 0);
}

// Sends the stop signal, or only checks on the thread if it was sent already. Notes whether the
// thread still exists.
void signal_or_probe(Thread& thread) {
  const int signal = thread.is_signalled && !kSignalsComeLate ? 0 : stop_signal();
  const bool sent = tgkill(getpid(), static_cast<pid_t>(thread.os_id), signal) == 0;
  thread.is_signalled = thread.is_signalled || sent;
  thread.is_gone = !sent && errno == ESRCH;
}

// Why the signal cannot work on this thread, or null if it is only slow.
const char* find_obstacle(const Thread& thread) {
  if (!thread.is_signalled) return "the system queues no more signals (see `ulimit -i`)";
  struct sigaction action {};
  sigaction(stop_signal(), nullptr, &action);
  if (action.sa_sigaction != on_stop_signal) {
    return "the program has taken over that signal (choose another with AUTO_STOP_SIGNAL)";
  }
  return find_obstacle_in_thread(thread);
}

bool wait_until_parked(Thread& thread, Patience& patience) {
  const auto is_parked = [&] { return is_out_of_the_way(thread); };
  const auto give_up = [&](const char* obstacle) {
    if (!std::exchange(thread.failed_to_stop, true)) report_unstopped(thread, obstacle);
    return false;
  };
  // If this thread made an earlier pause give up, we wait for it only briefly.
  const bool is_suspect = thread.failed_to_stop;
  int obstructed_probes = 0;
  Nanoseconds time_at_first_probe = kForever;
  while (!thread.is_gone && !spin_until(is_parked)) {
    futex_wait(thread.stop_state, format::kStopRequested,
               is_suspect ? kMillisecond : kProbeInterval);
    if (is_parked()) break;
    signal_or_probe(thread);
    const char* obstacle = find_obstacle(thread);
    obstructed_probes = obstacle != nullptr ? obstructed_probes + 1 : 0;
    if (obstructed_probes > (is_suspect ? 1 : kProbesForBlockedSignal)) return give_up(obstacle);
    if (!thread.is_gone && peek(thread.activity) != format::kIdle) {
      const Nanoseconds time = processor_time(thread.pthread);
      time_at_first_probe = std::min(time_at_first_probe, time);
      if (time - time_at_first_probe > (is_suspect ? kMillisecond : kLongestBusySection)) {
        return give_up(
            "a signal handler that interrupted an allocation or a barrier has not returned");
      }
    }
    if (patience.next_sleep() == 0) return false;
  }
  thread.failed_to_stop = false;
  return true;
}

bool stop_threads(const WorldStopped& world, Nanoseconds limit) {
  Patience patience(limit);
  note_own_alternate_stack();
  publish(published.stopping_thread, this_thread->os_id);
  world.for_each_thread([](Thread& thread) {
    if (&thread == this_thread || !request_stop(thread)) return;
    thread.is_signalled = false;
    signal_or_probe(thread);
  });
  bool stopped = true;
  world.for_each_thread([&](Thread& thread) {
    stopped = stopped && (&thread == this_thread || wait_until_parked(thread, patience));
  });
  return stopped;
}

void resume_threads(const WorldStopped& world) {
  bool any_to_wake = false;
  world.for_each_thread([&](Thread& thread) {
    if (!thread.is_held) any_to_wake |= resume(thread);
  });
  publish(published.stopping_thread, 0);
  wake_resumed_threads(any_to_wake);
}

}  // namespace

void WorldStopped::for_each_thread(FunctionRef<void(Thread&)> visit) const {
  libauto::for_each_thread([&](Thread& thread) {
    if ((thread.zone_mask & zone_mask_) != 0 && !thread.is_gone) visit(thread);
  });
}

void park_after_busy() {
  run_frozen([] {
    note_own_alternate_stack();
    park(*this_thread);
  });
}

// Both changes are made in a Busy section, so that the stop signal never finds the thread's record
// and `this_thread` half changed.
void go_away(const format::SavedRegisters* caller) {
  LIBAUTO_ASSERT(!is_frozen());
  Thread& thread = current_thread();
  for (;;) {
    const Busy busy(thread, format::kUpdatingTables);
    publish(thread.saved_registers, address_of(caller));
    // Pairs with request_stop(): the pause then sees the registers, and all that we did before.
    if (compare_and_swap(thread.stop_state, format::kRunning, format::kAway)) break;
    publish(thread.saved_registers, 0);
  }
  away_thread = std::exchange(this_thread, &no_thread);
}

void come_back() {
  if (away_thread == nullptr) return;
  const int saved_errno = errno;
  Thread& thread = *(this_thread = std::exchange(away_thread, nullptr));
  for (;;) {
    wait_while_in(thread, format::kAwayInPause);
    const Busy busy(thread, format::kUpdatingTables);
    if (!compare_and_swap(thread.stop_state, format::kAway, format::kRunning)) continue;
    publish(thread.saved_registers, 0);
    break;
  }
  errno = saved_errno;
}

bool can_be_held(const Thread& thread, const WorldStopped&) {
  // A thread that waits to enter a monitor may have been woken as its next holder. The others that
  // wait for that monitor would then sleep on.
  bool is_needed = peek(thread.waiting_for) != 0 && peek(thread.waits_for_notification) == 0;
  for_each_monitor([&](const Monitor& monitor) {
    is_needed |= (peek(monitor.owner) & format::kOwnerMask) == thread.os_id;
  });
  return !is_needed;
}

void hold_this_thread() {
  Thread& thread = current_thread();
  {
    const Lock lock(thread_registry);
    thread.is_held = true;
    publish(thread.stop_state, format::kStopRequested);
  }
  park_after_busy();
}

bool release_held_threads(FunctionRef<bool(const Thread&)> which) {
  const Lock lock(thread_registry);
  bool any_was_held = false;
  for_each_thread([&](Thread& thread) {
    if (!thread.is_held || !which(thread)) return;
    thread.is_held = false;
    any_was_held = true;
    wake_resumed_threads(resume(thread));
  });
  return any_was_held;
}

bool choose_stop_signal(std::uint64_t signal) {
  for (const unsigned unusable :
       {0, SIGKILL, SIGSTOP, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT, SIGSYS}) {
    if (signal == unusable) return false;
  }
  const auto first_real_time = static_cast<unsigned>(SIGRTMIN);
  if (signal > static_cast<unsigned>(SIGRTMAX) || (signal > SIGSYS && signal < first_real_time)) {
    return false;
  }
  published.stop_signal = signal;
  return true;
}

void install_stop_signal() {
  struct sigaction action {};
  action.sa_sigaction = on_stop_signal;
  action.sa_flags = SA_SIGINFO | (kSignalsComeLate ? 0 : SA_RESTART);
  // A parked thread must run no handler and no cleanup of a cancellation, so we block every signal
  // that could. There is a second reason to block the signal that cancels. From glibc 2.41 it acts
  // only if it interrupts the cancellable call itself, so it would be lost if it interrupted our
  // handler.
  const SignalSet while_parked = ~signal_bit(kSetIdSignal);
  std::memcpy(&action.sa_mask, &while_parked, sizeof while_parked);
  struct sigaction previous {};
  if (sigaction(stop_signal(), &action, &previous) != 0) {
    auto_fatal("cannot handle signal %d: choose another with AUTO_STOP_SIGNAL", stop_signal());
  }
  if (previous.sa_handler != SIG_DFL && previous.sa_handler != SIG_IGN) {
    log_line("replaced the program's handler of signal %d: choose another with AUTO_STOP_SIGNAL",
             stop_signal());
  }
  auto_stop_signal_published();
}

void unblock_stop_signal() { change_signal_mask(SIG_UNBLOCK, signal_bit(published.stop_signal)); }

bool with_world_stopped(std::uint32_t zone_mask, Nanoseconds patience,
                        FunctionRef<void(const WorldStopped&)> action) {
  LIBAUTO_ASSERT(!is_busy() && !has_stopped_world());
  const int saved_errno = errno;
  const WorldStopped world(zone_mask);
  bool stopped = false;
  // The threads are resumed, and the monitors left, even if the action unwinds.
  run_frozen([&] {
    if (!pause_gate.try_enter_for(patience)) return;
    const AtScopeExit open_gate([] { pause_gate.leave(); });
    with_modules_fixed([&] {
      if (!thread_registry.try_enter_for(patience)) return;
      const AtScopeExit resume([&] {
        resume_threads(world);
        thread_registry.leave();
      });
      stopped = stop_threads(world, patience);
      if (stopped) action(world);
    });
  });
  errno = saved_errno;
  return stopped;
}

}  // namespace libauto
