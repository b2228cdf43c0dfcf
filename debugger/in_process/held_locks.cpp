#include "debugger/in_process/held_locks.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>

#include "debugger/in_process/entry.h"
#include "debugger/target/x86_64/signal_context.h"

namespace inspector {
namespace {

constexpr timeval kTick = {.tv_sec = 0, .tv_usec = 2000};
// A stall lasts at least 100 ms. We count ticks and not time, so that a long system call, or a long
// wait for a processor, counts only once.
constexpr int kTicksOfAStall = 50;
// Fewer page faults than this in those ticks mean a stall. A stall can have a few, because ASan's
// fake stack puts each call of our handler in fresh memory.
constexpr long kFewestFaultsOfWork = 25;

int status_to_exit_with = 0;
AddressRange own_library;
int ticks_outside = 0;
long earlier_page_faults = 0;

// SA_RESTART has wound the registers back to the system call that the tick interrupted.
bool waits_on_a_futex(const ucontext_t& context) {
  const auto call = system_call_to_restart(context);
  if (!call || call->number != SYS_futex) return false;
  const std::int64_t operation = call->second_argument & FUTEX_CMD_MASK;
  return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
}

long count_page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

// Some allocators, such as AddressSanitizer's, wait by spinning, yielding or sleeping. Such a loop
// does not return to our code. Nor does a long copy, but that keeps touching new pages.
bool has_stalled(const ucontext_t& context) {
  if (own_library.contains(interrupted_instruction(context))) {
    ticks_outside = 0;
    return false;
  }
  if (ticks_outside++ == 0) earlier_page_faults = count_page_faults();
  if (ticks_outside <= kTicksOfAStall) return false;
  ticks_outside = 0;
  return count_page_faults() - earlier_page_faults < kFewestFaultsOfWork;
}

void on_tick(int /*signal*/, siginfo_t* /*cause*/, void* interrupted) {
  const auto& context = *static_cast<const ucontext_t*>(interrupted);
  if (waits_on_a_futex(context) || has_stalled(context)) {
    syscall(SYS_exit_group, status_to_exit_with);
  }
}

}  // namespace

void exit_on_waiting_for_a_lock(int exit_status) {
  status_to_exit_with = exit_status;
  dl_find_object library{};  // Unlike dladdr(), this lookup takes no lock.
  _dl_find_object(&own_library, &library);
  own_library = {address_of(library.dlfo_map_start), address_of(library.dlfo_map_end)};

  struct sigaction action {};
  action.sa_sigaction = on_tick;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(SIGALRM, &action, nullptr);
  sigaddset(&action.sa_mask, SIGALRM);
  pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, nullptr);
  const itimerval ticks = {kTick, kTick};
  setitimer(ITIMER_REAL, &ticks, nullptr);
}

}  // namespace inspector
