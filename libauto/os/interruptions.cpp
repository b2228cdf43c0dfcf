#include "libauto/os/interruptions.h"

#include <sys/syscall.h>
#include <unistd.h>

namespace libauto {

SignalSet change_signal_mask(int how, SignalSet signals) {
  SignalSet earlier = 0;
  syscall(SYS_rt_sigprocmask, how, &signals, &earlier, sizeof signals);
  return earlier;
}

SignalSet pending_signals() {
  SignalSet pending = 0;
  syscall(SYS_rt_sigpending, &pending, sizeof pending);
  return pending;
}

}  // namespace libauto
