// The auditor preloads this library into a program on stock Boehm GC, to make the exit checkpoint
// that libauto would make. The library cannot park the threads and save their registers. So it
// tells the auditor that they are still running, and the auditor attaches for as long as it reads.
// In any other process the library does nothing.
#include <dlfcn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "libauto/format/audit_protocol.h"
#include "libauto/os/x86_64/scratch_registers.h"

namespace {

sockaddr_un auditor = {.sun_family = AF_UNIX};

template <typename Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

bool has_stock_heap() {
  auto* is_started = find<int()>("GC_is_init_called");
  return is_started != nullptr && dlsym(RTLD_DEFAULT, "auto_zone_checkpoint") == nullptr &&
         is_started() != 0;
}

// One collection is not enough: a finalizer may drop the last pointer to more blocks, and each
// collection runs only one of a chain of ordered finalizers.
void collect_exhaustively() {
  constexpr int kMostRounds = 100;
  auto* is_registered = find<int()>("GC_thread_is_registered");
  auto* collect = find<void()>("GC_gcollect");
  auto* finalize = find<int()>("GC_invoke_finalizers");
  auto* is_on_demand = find<int()>("GC_get_finalize_on_demand");
  auto* set_on_demand = find<void(int)>("GC_set_finalize_on_demand");
  if (!collect || !finalize || !is_on_demand || !set_on_demand) return;
  if (is_registered != nullptr && is_registered() == 0) return;
  // A program that finalizes on demand chooses when its finalizers run, so we run none.
  if (is_on_demand() != 0) return collect();
  set_on_demand(1);
  for (int round = 0; round < kMostRounds; ++round) {
    collect();
    if (finalize() == 0) break;
  }
  set_on_demand(0);
}

// The collector's frames leave stale pointers to the blocks that it freed. Our next calls would
// reuse that part of the stack, and the auditor would take those words for roots.
__attribute__((noinline)) void wipe_dead_stack() {
  char dead[32 << 10];
  explicit_bzero(dead, sizeof dead);
}

__attribute__((noinline)) void wait_for_audit(int connection) {
  const libauto::format::CheckpointMessage message = {
      .version = libauto::format::kAuditProtocolVersion, .is_exit = 1, .name = "exit"};
  if (send(connection, &message, sizeof message, MSG_NOSIGNAL) != sizeof message) return;
  char answer = 0;
  while (recv(connection, &answer, 1, 0) < 0 && errno == EINTR) continue;
}

void audit_at_exit() {
  static std::atomic<bool> has_run;
  if (has_run.exchange(true) || !has_stock_heap()) return;
  const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connection < 0) return;
  if (connect(connection, reinterpret_cast<sockaddr*>(&auditor), sizeof auditor) == 0) {
    libauto::clear_scratch_registers();
    wipe_dead_stack();
    collect_exhaustively();
    libauto::clear_scratch_registers();
    wipe_dead_stack();
    wait_for_audit(connection);
  }
  close(connection);
}

// exit() destroys its own thread's thread_local objects before any static one.
struct ExitWatch {
  ~ExitWatch() { audit_at_exit(); }
};

__attribute__((constructor)) void watch_for_exit() {
  const char* path = std::getenv(libauto::format::kAuditSocketVariable);
  if (path == nullptr || std::strlen(path) >= sizeof auditor.sun_path) return;
  std::strcpy(auditor.sun_path, path);
  thread_local const ExitWatch on_main_thread;
  std::atexit(audit_at_exit);  // For an exit from another thread.
}

}  // namespace
