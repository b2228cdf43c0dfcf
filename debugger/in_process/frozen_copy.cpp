#include "debugger/in_process/frozen_copy.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstring>
#include <exception>
#include <thread>

#include "debugger/in_process/held_locks.h"
#include "debugger/support/write_all.h"
#include "debugger/target/elf_image.h"
#include "debugger/target/local_process.h"
#include "libauto/api/inspection.h"
#include "libauto/format/published_heap.h"

extern "C" libauto::format::PublishedHeap auto_published_heap;

namespace inspector {
namespace {

using namespace std::chrono_literals;

enum CloneOutcome { kDescribed = 0, kFailed = 1, kNeedsHeldLock = 2, kCrashed = 3 };

template <typename Work>
void with_world_stopped(const Caller& caller, Work work) {
  const auto call = [](void* context) { (*static_cast<Work*>(context))(); };
  if (const char* refusal = auto_private_with_world_stopped(&caller, call, &work)) {
    throw Error(fmt::format("{}; in a debugger use `gc roots` and the like, which run no code here",
                            refusal));
  }
}

// As fork(), but unseen: no atfork handler runs, no debugger is told, and neither SIGCHLD nor the
// program's wait() reports it. The clone has every signal blocked. Returns -errno on failure.
pid_t clone_quietly() {
  sigset_t all;
  sigset_t earlier;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  const pid_t original = getpid();
  const auto result = static_cast<pid_t>(syscall(SYS_clone, CLONE_UNTRACED, 0, 0, 0, 0));
  if (result == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != original) syscall(SYS_exit_group, kFailed);
    return 0;
  }
  const int error = errno;
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  return result < 0 ? -error : result;
}

[[noreturn]] void fail_to_clone(int error) {
  throw Error(fmt::format("cannot make a copy of this process to read: {}", std::strerror(error)));
}

int wait_for_clone(pid_t clone) {
  int status = 0;
  while (waitpid(clone, &status, __WCLONE) < 0) {
    if (errno != EINTR) return kCrashed;
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : kCrashed;
}

// The clone's memory with the original's threads. Their registers are in the collector's records.
class CloneTarget : public LocalProcess {
 public:
  CloneTarget(pid_t clone, pid_t original) : LocalProcess(clone) {
    threads_ = read_threads(original);
    add_threads_that_have_since_ended();
  }

  std::string description() const override { return "this process"; }
  // Under a debugger's `call`, a new thread may never run.
  bool reads_in_parallel() const override { return false; }
  // A program must not find itself on the network, or with libcurl loaded, because it called us.
  DebugFileHints debug_file_hints() const override { return {.may_download = false}; }

 private:
  void add_threads_that_have_since_ended() {
    constexpr int kMaxRecords = 1 << 20;
    Address next =
        read_value<Address>(reinterpret_cast<Address>(&auto_published_heap.threads)).value_or(0);
    for (int i = 0; i < kMaxRecords; ++i) {
      const auto record = read_value<libauto::format::ThreadRecord>(next);
      if (!record) return;
      next = record->next;
      const bool is_listed = std::ranges::count(threads_, record->os_id, &Thread::os_id) != 0;
      if (record->os_id == 0 || is_listed) continue;
      threads_.push_back(
          {.number = static_cast<std::uint32_t>(threads_.size() + 1), .os_id = record->os_id});
    }
  }
};

class SleepingClone {
 public:
  explicit SleepingClone(const Caller& caller) {
    with_world_stopped(caller, [this] {
      id_ = clone_quietly();
      if (id_ != 0) return;
      // Else a pipe or socket that the program closes would stay open.
      syscall(SYS_close_range, 0U, ~0U, 0U);
      while (true) syscall(SYS_pause);
    });
    if (id_ < 0) fail_to_clone(-id_);
  }
  SleepingClone(const SleepingClone&) = delete;
  ~SleepingClone() {
    kill(id_, SIGKILL);
    wait_for_clone(id_);
  }

  pid_t id() const { return id_; }

 private:
  pid_t id_ = 0;
};

class FrozenCopy final : private SleepingClone, public CloneTarget {
 public:
  explicit FrozenCopy(const Caller& caller) : SleepingClone(caller), CloneTarget(id(), getpid()) {}
};

// Writes the description, or with kFailed the reason.
CloneOutcome describe_in_clone(const std::function<std::vector<std::byte>(Session&)>& describe,
                               const FileDescriptor& output) {
  exit_on_waiting_for_a_lock(kNeedsHeldLock);
  try {
    Session session(std::make_unique<CloneTarget>(getpid(), getppid()));
    const std::vector<std::byte> bytes = describe(session);
    return write_all(output.get(), as_text(bytes)) ? kDescribed : kCrashed;
  } catch (const std::exception& error) {
    return write_all(output.get(), error.what()) ? kFailed : kCrashed;
  }
}

}  // namespace

std::shared_ptr<Session> freeze_this_process(const Caller& caller) {
  return std::make_shared<Session>(std::make_unique<FrozenCopy>(caller));
}

void describe_while_stopped(const Caller& caller,
                            const std::function<std::vector<std::byte>(Session&)>& describe,
                            const std::function<void(std::span<const std::byte>)>& use) {
  const std::string name = "the description of the heap";
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  for (int attempt = 0; attempt < 20 || std::chrono::steady_clock::now() < deadline; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    const FileDescriptor output(memfd_create("libauto-inspect", MFD_CLOEXEC));
    if (!output) fail_to_clone(errno);
    pid_t clone = 0;
    int outcome = kCrashed;
    int mapping_error = 0;
    std::exception_ptr failure;
    // A stopped thread may hold malloc's lock, and throwing an exception calls malloc. So we only
    // note a failure here, and throw once the other threads run again.
    with_world_stopped(caller, [&] {
      clone = clone_quietly();
      if (clone == 0) syscall(SYS_exit_group, describe_in_clone(describe, output));
      if (clone > 0) outcome = wait_for_clone(clone);
      if (outcome != kDescribed) return;
      const std::optional<MappedFile> description = MappedFile::try_to_map(output);
      if (!description) {
        mapping_error = errno;
        return;
      }
      try {
        use(description->bytes());
      } catch (...) {
        failure = std::current_exception();  // It comes from the program's own callback.
      }
    });
    if (failure) std::rethrow_exception(failure);
    if (clone < 0) fail_to_clone(-clone);
    if (mapping_error != 0) {
      throw Error(fmt::format("cannot read {}: {}", name, std::strerror(mapping_error)));
    }
    if (outcome == kDescribed) return;
    if (outcome == kFailed) throw Error(std::string(as_text(MappedFile(output, name).bytes())));
    if (outcome != kNeedsHeldLock) throw Error("the copy of this process ended before it was read");
    // The thread that holds the lock must run before we try again, which on a busy machine can take
    // a while. Only a few slow attempts fit before the deadline, so we wait longer after those.
    std::this_thread::sleep_for(1ms + (std::chrono::steady_clock::now() - start) / 4);
  }
  throw Error("at every stop another thread held malloc's lock, or another that reading needs");
}

}  // namespace inspector
