#include "libauto/collect/exit.h"

#include <cxxabi.h>
#include <unistd.h>

#include "libauto/collect/process.h"
#include "libauto/os/assertions.h"
#include "libauto/os/log.h"
#include "libauto/os/x86_64/entry_points.h"

extern "C" [[gnu::visibility("hidden")]] void* __dso_handle;
extern "C" [[gnu::visibility("hidden")]] void libauto_exit_hook(void*);

namespace libauto {
namespace {

// A finalizer may be waiting for a lock that the exiting thread holds.
constexpr Nanoseconds kPatience = 2 * kSecond;
constexpr unsigned kFreeRenewals = 256;

bool exit_has_begun;
bool finalizers_are_stopped;
pid_t exiting_thread;  // Written before `finalizers_are_stopped`.
void (*exit_checkpoint)(const format::SavedRegisters*);

// Under zones_monitor.
unsigned renewals;
Nanoseconds first_renewal;
Nanoseconds next_renewal;

[[gnu::constructor]] void hook_main_threads_exit() {
  if (gettid() == getpid()) abi::__cxa_thread_atexit(libauto_exit_hook, nullptr, &__dso_handle);
}

void stop_finalizers() {
  poke(exiting_thread, gettid());
  // Pairs with the store of `calls_finalizers_` in Cycle::finalize(): either the collector thread
  // sees this flag before its next finalizer, or we see that it is at work, and wait.
  __atomic_store_n(&finalizers_are_stopped, true, __ATOMIC_SEQ_CST);
  Patience patience(kPatience);
  for_each_zone([&](Zone& zone) {
    // A finalizer that calls exit() must not wait for itself.
    if (zone.scheduler.is_caller_collecting() || zone.cycle.wait_for_finalizer(patience)) return;
    log_line("%s: a finalizer has held up exit for %lu seconds: going on while it runs", zone.name,
             kPatience / kSecond);
  });
}

}  // namespace

bool is_exiting() { return load(finalizers_are_stopped, __ATOMIC_SEQ_CST); }

bool is_exiting_on_another_thread() { return is_exiting() && peek(exiting_thread) != gettid(); }

void renew_exit_hook() {
  LIBAUTO_ASSERT(!is_busy() && !has_stopped_world());
  const Nanoseconds time = now();
  if (time < peek(next_renewal) || peek(exit_has_begun)) return;
  // fork() takes this monitor, so no child inherits the lock of atexit's list from us.
  const Lock lock(zones_monitor);
  if (renewals++ == 0) first_renewal = time;
  // After the first kFreeRenewals we wait a sixteenth of the process's age between renewals. A year
  // of running then adds about 400 entries to atexit's list.
  if (renewals >= kFreeRenewals) poke(next_renewal, time + (now() - first_renewal) / 16);
  abi::__cxa_atexit(libauto_exit_hook, nullptr, &__dso_handle);
}

void set_exit_checkpoint(void (*checkpoint)(const format::SavedRegisters* caller)) {
  exit_checkpoint = checkpoint;
}

extern "C" [[gnu::used]] void libauto_on_exit(const format::SavedRegisters* caller) {
  // The hook is registered many times, and this chooses the one call that makes the checkpoint.
  if (compare_and_swap(exit_has_begun, false, true) && exit_checkpoint != nullptr) {
    exit_checkpoint(caller);
  }
  // A finalizer that the checkpoint runs may call exit() again, and never return here.
  if (!is_exiting()) stop_finalizers();
}

}  // namespace libauto

LIBAUTO_ENTRY_SAVING_REGISTERS(libauto_exit_hook, libauto_on_exit);
