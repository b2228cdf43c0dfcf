// A scope in which none of the program's signal handlers runs on this thread, but for a fault's.
#pragma once

#include <csignal>
#include <initializer_list>

namespace libauto {

// The kernel kills a process that faults with the signal blocked.
inline constexpr auto kFaultSignals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};

class SignalsHeldOff {
 public:
  SignalsHeldOff() {
    sigset_t signals;
    sigfillset(&signals);
    for (const int fault : kFaultSignals) sigdelset(&signals, fault);
    pthread_sigmask(SIG_BLOCK, &signals, &earlier_);
  }
  SignalsHeldOff(const SignalsHeldOff&) = delete;
  ~SignalsHeldOff() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

 private:
  sigset_t earlier_;
};

}  // namespace libauto
