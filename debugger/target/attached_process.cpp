#include "debugger/target/attached_process.h"

#include <fmt/core.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <future>
#include <map>
#include <thread>

#include "debugger/target/local_process.h"
#include "debugger/target/x86_64/registers.h"

namespace inspector {
namespace {

using namespace std::chrono_literals;
using RegistersById = std::map<std::uint64_t, std::vector<Register>>;

constexpr std::chrono::seconds kStopTimeLimit = 20s;

bool has_ended(pid_t id) {
  const std::string state = read_status_field(id, "State");
  return state.empty() || state[0] == 'Z' || state[0] == 'X';
}

// The kernel ties tracing to one thread, and ends it when that thread exits. A Tracer therefore has
// a thread of its own. That lets any thread destroy it, and it releases even a thread that never
// stopped, which PTRACE_DETACH cannot do. It polls instead of calling waitpid(), which would take
// the exit status away from a caller that is the process's parent.
class Tracer {
 public:
  explicit Tracer(pid_t pid) : pid_(pid), thread_([this] { run(); }) {}
  ~Tracer() {
    cancelled_ = true;
    release_.set_value();
    thread_.join();
  }

  RegistersById wait_until_stopped(Progress* progress) {
    while (stopped_future_.wait_for(20ms) != std::future_status::ready) {
      if (progress != nullptr) progress->step("stopping the process", 0);
    }
    return stopped_future_.get();
  }

 private:
  void run() {
    try {
      // A running thread may start another, so we repeat until none is new. The loop ends, because
      // a stopped thread starts none.
      while (seize_new_threads()) wait_for_stops();
      RegistersById registers;
      for (const auto& [id, signal] : signals_) registers[id] = read_traced_registers(id);
      stopped_.set_value(std::move(registers));
    } catch (...) {
      stopped_.set_exception(std::current_exception());
    }
    released_future_.wait();
    for (const auto& [id, signal] : signals_) ptrace(PTRACE_DETACH, id, nullptr, signal);
  }

  bool seize_new_threads() {
    bool found = false;
    for (const Thread& thread : read_threads(pid_)) {
      const auto id = static_cast<pid_t>(thread.os_id);
      if (signals_.contains(id)) continue;
      found = true;
      if (ptrace(PTRACE_SEIZE, id, nullptr, nullptr) == 0) {
        ptrace(PTRACE_INTERRUPT, id, nullptr, nullptr);
        stopping_.push_back(id);
      } else if (errno != ESRCH && !has_ended(id)) {
        throw Error(fmt::format("cannot attach to process {}: {}", pid_, explain_refusal(pid_)));
      }
    }
    return found;
  }

  void wait_for_stops() {
    const auto deadline = std::chrono::steady_clock::now() + kStopTimeLimit;
    while (!stopping_.empty()) {
      const pid_t id = stopping_.back();
      siginfo_t cause{};
      if (ptrace(PTRACE_GETSIGINFO, id, nullptr, &cause) == 0) {
        // It may have stopped on its way to a handler; that signal is handed back on detaching.
        signals_[id] = cause.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : cause.si_signo;
        stopping_.pop_back();
      } else if (has_ended(id)) {
        stopping_.pop_back();
      } else if (cancelled_) {
        throw Interrupted();
      } else if (std::chrono::steady_clock::now() > deadline) {
        throw Error(fmt::format("thread {} of process {} did not stop in {} s: its state is {}", id,
                                pid_, kStopTimeLimit.count(), read_status_field(id, "State")));
      } else {
        std::this_thread::sleep_for(200us);
      }
    }
  }

  const pid_t pid_;
  std::vector<pid_t> stopping_;
  std::map<pid_t, long> signals_;  // For each stopped thread.
  std::atomic<bool> cancelled_ = false;
  std::promise<RegistersById> stopped_;
  std::future<RegistersById> stopped_future_ = stopped_.get_future();
  std::promise<void> release_;
  std::future<void> released_future_ = release_.get_future();
  std::thread thread_;  // Last: it uses the rest.
};

class AttachedProcess final : public LocalProcess {
 public:
  AttachedProcess(pid_t pid, std::unique_ptr<Tracer> tracer, RegistersById registers)
      : LocalProcess(pid), tracer_(std::move(tracer)) {
    for (Thread& thread : threads_) thread.registers = std::move(registers[thread.os_id]);
  }

 private:
  std::unique_ptr<Tracer> tracer_;
};

}  // namespace

std::unique_ptr<Target> attach_to_process(pid_t pid, Progress* progress) {
  // The user may give the id of any thread of the process.
  const std::string group = read_status_field(pid, "Tgid");
  if (group.empty()) throw Error(explain_refusal(pid));
  pid = std::stoi(group);
  if (pid == getpid()) throw Error("a process cannot attach to itself");
  auto tracer = std::make_unique<Tracer>(pid);
  RegistersById registers = tracer->wait_until_stopped(progress);
  return std::make_unique<AttachedProcess>(pid, std::move(tracer), std::move(registers));
}

}  // namespace inspector
