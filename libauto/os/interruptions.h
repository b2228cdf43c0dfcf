// Holding off the two things that can take a thread away from its work: signals and cancellation.
#pragma once

#include <pthread.h>

#include <csignal>
#include <cstdint>

namespace libauto {

// The kernel's form of a set of signals. glibc's functions on sigset_t will not do, because they
// leave out the signal by which it cancels threads.
using SignalSet = std::uint64_t;

constexpr SignalSet signal_bit(unsigned signal) { return SignalSet{1} << (signal - 1); }

// glibc sends the first to cancel a thread. With the second it has every thread change its user or
// group id, which runs none of the program's code.
inline constexpr unsigned kCancelSignal = 32;
inline constexpr unsigned kSetIdSignal = 33;

// The signals that we can put off while the collector works: all that could run a handler or cancel
// the thread, except for faults. The kernel kills a process that faults with that signal blocked.
inline constexpr SignalSet kDeferrableSignals =
    ~(signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) | signal_bit(SIGFPE) |
      signal_bit(SIGTRAP) | signal_bit(SIGSYS) | signal_bit(SIGKILL) | signal_bit(SIGSTOP) |
      signal_bit(kSetIdSignal));

// Changes the caller's blocked signals, as pthread_sigmask does, and returns the earlier set.
SignalSet change_signal_mask(int how, SignalSet signals);
// The signals that have come for the caller, and that it blocks.
SignalSet pending_signals();

// A scope in which a cancellation point does not cancel the thread.
class CancellationHeldOff {
 public:
  CancellationHeldOff() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &earlier_); }
  CancellationHeldOff(const CancellationHeldOff&) = delete;
  ~CancellationHeldOff() { pthread_setcancelstate(earlier_, nullptr); }

 private:
  int earlier_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace libauto
