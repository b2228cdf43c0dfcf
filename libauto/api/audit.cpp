#include "libauto/api/audit.h"

#include <cxxabi.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "libauto/collect/finalization.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/process.h"
#include "libauto/format/audit_protocol.h"
#include "libauto/os/environment.h"
#include "libauto/os/log.h"
#include "libauto/os/saved_registers.h"

extern "C" [[gnu::visibility("hidden")]] void* __dso_handle;
extern "C" [[gnu::visibility("hidden")]] void libauto_audit_exit(void*);

namespace libauto {
namespace {

// Read when the library is loaded, since the program may clear its environment.
sockaddr_un auditor;

bool is_audited() { return auditor.sun_family == AF_UNIX; }

int connect_to_auditor() {
  const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int result = -1;
  do {
    result = connect(connection, reinterpret_cast<const sockaddr*>(&auditor), sizeof auditor);
  } while (result != 0 && errno == EINTR);
  if (result != 0) {
    log_line("cannot reach the auditor at %s: %m", auditor.sun_path);
    if (connection >= 0) close(connection);
    return -1;
  }
  // Where Yama is on, only an ancestor could read our memory otherwise.
  ucred peer{};
  socklen_t length = sizeof peer;
  if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0) {
    prctl(PR_SET_PTRACER, peer.pid, 0, 0, 0);
  }
  return connection;
}

void collect_for_audit(Zone& zone) {
  zone.scheduler.collect_and_wait(Request::kExhaustive);
  for (std::size_t round = 0; round < 8 && peek(zone.references.due_finalizers) != 0; ++round) {
    run_due_finalizers(zone);
    zone.scheduler.collect_and_wait(Request::kExhaustive);
  }
}

void send_and_wait(int connection, const format::CheckpointMessage& message) {
  while (send(connection, &message, sizeof message, MSG_NOSIGNAL) < 0 && errno == EINTR) continue;
  char reply = 0;
  while (recv(connection, &reply, 1, 0) < 0 && errno == EINTR) continue;
}

void checkpoint(const format::SavedRegisters* caller, Zone* only, const char* name, bool is_exit) {
  const int saved_errno = errno;
  const int connection = connect_to_auditor();
  if (connection >= 0) {
    start_collector();
    const SavedRegistersScope frozen(caller);
    format::CheckpointMessage message{format::kAuditProtocolVersion,
                                      only != nullptr ? only->number : 0, is_exit, 1};
    std::snprintf(message.name, sizeof message.name, "%s", name != nullptr ? name : "");
    for_each_zone([&](Zone& zone) {
      if (only == nullptr || only == &zone) collect_for_audit(zone);
    });
    const auto wait = [&](const WorldStopped&) { send_and_wait(connection, message); };
    if (!with_world_stopped(kAllZones, kForever, wait)) {
      message.threads_parked = 0;
      send_and_wait(connection, message);
    }
    close(connection);
  }
  errno = saved_errno;
}

// exit() runs its caller's thread_local destructors before any static one, so for the main thread
// that is the hook. Another thread's exit() is left to arrange_audit_at_exit().
[[gnu::constructor]] void find_auditor() {
  const char* path = text_from_environment(format::kAuditSocketVariable);
  if (path == nullptr) return;
  auditor.sun_family = AF_UNIX;
  std::snprintf(auditor.sun_path, sizeof auditor.sun_path, "%s", path);
  if (gettid() == getpid()) abi::__cxa_thread_atexit(libauto_audit_exit, nullptr, &__dso_handle);
}

}  // namespace

void arrange_audit_at_exit() {
  if (is_audited()) abi::__cxa_atexit(libauto_audit_exit, nullptr, &__dso_handle);
}

extern "C" {

[[gnu::used]] void libauto_checkpoint(const format::SavedRegisters* caller, auto_zone_t* zone,
                                      const char* name) {
  if (is_audited()) checkpoint(caller, zone != nullptr ? &zone_of(zone) : nullptr, name, false);
}

[[gnu::used]] void libauto_exit_checkpoint(const format::SavedRegisters* caller) {
  static bool done;
  // A wrapper that merely inherits the library has no heap to audit.
  if (auto_zone() != nullptr && compare_and_swap(done, false, true)) {
    checkpoint(caller, nullptr, "exit", true);
  }
}
}

}  // namespace libauto

LIBAUTO_ENTRY_SAVING_REGISTERS(auto_zone_checkpoint, libauto_checkpoint);
LIBAUTO_ENTRY_SAVING_REGISTERS(libauto_audit_exit, libauto_exit_checkpoint);
