#include "libauto/api/audit.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <utility>

#include "libauto/collect/exit.h"
#include "libauto/collect/finalization.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/process.h"
#include "libauto/format/audit_protocol.h"
#include "libauto/os/environment.h"
#include "libauto/os/log.h"
#include "libauto/os/x86_64/entry_points.h"

namespace libauto {
namespace {

// Read when the library is loaded, since the program may clear its environment.
sockaddr_un auditor;

constexpr Nanoseconds kPatienceWithFinalizer = 3 * kSecond;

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

// A finalizer may be waiting for a lock that our caller holds. Without the audit the program would
// go on and release it, so we wait only while finalizers make progress.
bool collect_exhaustively(Zone& zone) {
  std::size_t calls = peek(zone.finalizer_calls);
  while (!zone.scheduler.collect_and_wait(Request::kExhaustive, kPatienceWithFinalizer)) {
    const std::size_t earlier_calls = std::exchange(calls, peek(zone.finalizer_calls));
    if (calls == earlier_calls && zone.scheduler.is_finalizing()) {
      log_line(
          "%s: a finalizer does not return, so the audit may count blocks that it would release",
          zone.name);
      return false;
    }
  }
  return true;
}

// A destructor may release a Root to another object with such a destructor, in a chain that is
// longer than an exhaustive collection follows. So we go on for as long as destructors run and the
// heap shrinks. Deferred finalizers get only a few rounds, because a linked list of blocks with
// ordered finalizers would take a round for each block.
//
// Returns whether it ended with a collection after which none of the program's code ran.
bool collect_for_audit(Zone& zone) {
  std::size_t deferred_rounds_left = 8;
  std::size_t fewest_bytes = ~std::size_t{0};
  for (std::size_t calls = peek(zone.finalizer_calls);;) {
    const std::uint32_t epoch = peek(zone.epoch);
    if (!collect_exhaustively(zone)) return false;
    const std::size_t bytes = peek(zone.marked_bytes);
    const bool has_shrunk = bytes < std::exchange(fewest_bytes, std::min(fewest_bytes, bytes));
    const std::size_t earlier_calls = std::exchange(calls, peek(zone.finalizer_calls));
    if (peek(zone.references.due_finalizers) != 0 && deferred_rounds_left != 0) {
      --deferred_rounds_left;
      run_due_finalizers(zone);
    } else if (!has_shrunk || calls == earlier_calls) {
      return calls == earlier_calls && peek(zone.epoch) != epoch;
    }
  }
}

void send_and_wait(int connection, const format::CheckpointMessage& message) {
  while (send(connection, &message, sizeof message, MSG_NOSIGNAL) < 0 && errno == EINTR) continue;
  char reply = 0;
  while (recv(connection, &reply, 1, 0) < 0 && errno == EINTR) continue;
}

void checkpoint(const format::SavedRegisters* caller, Zone* only, const char* name, bool is_exit) {
  // exit() gets here from a signal handler or a callback, which may have interrupted anything.
  if (is_inside_collector()) {
    return log_line("checkpoint '%s' is left out: this thread is inside the collector", name);
  }
  const int saved_errno = errno;
  const CancellationHeldOff uncancellable;  // Without the audit this call is no cancellation point.
  const int connection = connect_to_auditor();
  if (connection >= 0) {
    start_collector();
    const Frozen frozen(caller);
    format::CheckpointMessage message{format::kAuditProtocolVersion,
                                      only != nullptr ? only->number : 0, is_exit, 1};
    std::snprintf(message.name, sizeof message.name, "%s", name);
    Zone* last_collected = nullptr;
    for_each_zone([&](Zone& zone) {
      if (only != nullptr && only != &zone) return;
      last_collected = collect_for_audit(zone) ? &zone : nullptr;
    });
    const auto wait = [&](const WorldStopped& world) {
      // What the program pushed in the last collection still holds, unless another thread has run.
      bool is_alone = true;
      world.for_each_thread([&](const Thread& thread) { is_alone &= &thread == this_thread; });
      const auto relabel_record = [&](format::PushRecord from, format::PushRecord to) {
        if (last_collected != nullptr) compare_and_swap(last_collected->push_record, from, to);
      };
      if (is_alone) relabel_record(format::PushRecord::kComplete, format::PushRecord::kCurrent);
      send_and_wait(connection, message);
      relabel_record(format::PushRecord::kCurrent, format::PushRecord::kComplete);
    };
    if (!with_world_stopped(kAllZones, kForever, wait)) {
      message.threads_parked = 0;
      send_and_wait(connection, message);
    }
    close(connection);
  }
  errno = saved_errno;
}

void checkpoint_at_exit(const format::SavedRegisters* caller) {
  // A process that has loaded the library but made no zone, such as a wrapper script, has no heap
  // to audit.
  if (auto_zone() != nullptr) checkpoint(caller, nullptr, "exit", true);
}

[[gnu::constructor]] void find_auditor() {
  const char* path = text_from_environment(format::kAuditSocketVariable);
  if (path == nullptr) return;
  auditor.sun_family = AF_UNIX;
  std::snprintf(auditor.sun_path, sizeof auditor.sun_path, "%s", path);
  set_exit_checkpoint(checkpoint_at_exit);
}

}  // namespace

bool is_audited() { return auditor.sun_family == AF_UNIX; }

extern "C" [[gnu::used]] void libauto_checkpoint(const format::SavedRegisters* caller,
                                                 auto_zone_t* zone, const char* name) {
  if (!is_audited()) return;
  checkpoint(caller, zone != nullptr ? &zone_of(zone) : nullptr, name != nullptr ? name : "",
             false);
}

}  // namespace libauto

LIBAUTO_ENTRY_SAVING_REGISTERS(auto_zone_checkpoint, libauto_checkpoint);
