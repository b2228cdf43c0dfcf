// The auditor's side of libauto/format/audit_protocol.h.
#include "debugger/audit/audited_run.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <sstream>

#include "debugger/support/file.h"
#include "debugger/support/programs.h"
#include "debugger/target/local_process.h"
#include "libauto/format/audit_protocol.h"

namespace inspector::audit {
namespace {

using libauto::format::CheckpointMessage;

[[noreturn]] void fail(std::string_view what, int error = errno) {
  throw Error(fmt::format("cannot {}: {}", what, std::strerror(error)));
}

// A socket in a folder that only this user can enter.
class Listener {
 public:
  Listener() : socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    if (!socket_) fail("make the audit's socket");
    sockaddr_un address = {.sun_family = AF_UNIX};
    const char* chosen = std::getenv("TMPDIR");
    const bool fits =
        chosen != nullptr && chosen[0] == '/' && std::strlen(chosen) + 32 < sizeof address.sun_path;
    folder_ = fmt::format("{}/autogc-XXXXXX", fits ? chosen : "/tmp");
    if (mkdtemp(folder_.data()) == nullptr) fail("make " + folder_);
    path().copy(address.sun_path, sizeof address.sun_path - 1);
    if (bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
        listen(socket_.get(), SOMAXCONN) != 0) {
      const int error = errno;
      remove();
      fail("listen on " + path(), error);
    }
  }
  ~Listener() { remove(); }

  std::string path() const { return folder_ + "/socket"; }
  int get() const { return socket_.get(); }

 private:
  void remove() const {
    unlink(path().c_str());
    rmdir(folder_.c_str());
  }

  FileDescriptor socket_;
  std::string folder_;
};

// PROGRAM may be a script, so killing it alone would leave the real program running. Each process
// is stopped before its children are listed, so that it starts no more and reaps none.
void kill_with_descendants(pid_t program) {
  std::vector<pid_t> family = {program};
  for (std::size_t next = 0; next < family.size(); ++next) {
    const pid_t parent = family[next];
    kill(parent, SIGSTOP);
    for (const Thread& thread : read_threads(parent)) {
      std::istringstream children(
          read_text_file(fmt::format("/proc/{}/task/{}/children", parent, thread.os_id))
              .value_or(""));
      for (pid_t child = 0; children >> child && child > 0;) family.push_back(child);
    }
  }
  for (const pid_t member : family) kill(member, SIGKILL);
}

// It is killed, with all that it has started, if it is still running when this goes.
class Child {
 public:
  Child(const RunOptions& options, const std::string& socket_path) : name_(options.command.at(0)) {
    std::vector<std::string> settings = {
        fmt::format("{}={}", libauto::format::kAuditSocketVariable, socket_path)};
    if (std::getenv("AUTO_ALLOC_LOG") == nullptr) settings.emplace_back("AUTO_ALLOC_LOG=1");
    if (options.needs_call_stacks && std::getenv("AUTO_ALLOC_LOG_DEPTH") == nullptr) {
      settings.emplace_back("AUTO_ALLOC_LOG_DEPTH=8");
    }
    std::vector<Redirection> redirections;
    if (options.output_to_stderr) redirections.push_back({STDOUT_FILENO, STDERR_FILENO});
    id_ = start_program(options.command, settings, redirections);
    end_signal_ = FileDescriptor(static_cast<int>(syscall(SYS_pidfd_open, id_, 0)));
  }
  ~Child() {
    if (status_) return;
    kill_with_descendants(id_);
    while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
  }

  // Readable once it has ended; -1 on a kernel without pidfds.
  int end_signal() const { return end_signal_.get(); }

  bool has_ended() {
    if (status_) return true;
    int status = 0;
    const pid_t ended = waitpid(id_, &status, WNOHANG);
    if (ended != 0) status_ = status;
    if (ended < 0) fail("learn how " + name_ + " ended");
    return ended != 0;
  }

  std::optional<std::string> failure() const {
    if (WIFSIGNALED(*status_)) {
      const int signal = WTERMSIG(*status_);
      const char* name = sigabbrev_np(signal);
      return fmt::format("{} crashed: killed by signal {}{} ({})", name_,
                         name != nullptr ? "SIG" : "",
                         name != nullptr ? name : std::to_string(signal), strsignal(signal));
    }
    if (WEXITSTATUS(*status_) == 0) return std::nullopt;
    return fmt::format("{} failed with exit status {}", name_, WEXITSTATUS(*status_));
  }

 private:
  std::string name_;
  pid_t id_ = 0;
  FileDescriptor end_signal_;
  std::optional<int> status_;
};

// A process connects before it collects, so its message may be long in coming, and must not keep
// the others waiting.
class Visitor {
 public:
  enum class State { kWaiting, kReady, kGone };

  explicit Visitor(FileDescriptor connection) : connection_(std::move(connection)) {
    ucred peer = {};
    socklen_t size = sizeof peer;
    if (getsockopt(connection_.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
      fail("tell which process is at a checkpoint");
    }
    process_ = peer.pid;
  }

  int get() const { return connection_.get(); }
  pid_t process() const { return process_; }

  State receive() {
    const ssize_t count = recv(get(), reinterpret_cast<char*>(&message_) + received_,
                               sizeof message_ - received_, MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return State::kWaiting;
    if (count <= 0) return State::kGone;
    received_ += count;
    if (received_ >= sizeof message_.version &&
        message_.version != libauto::format::kAuditProtocolVersion) {
      throw Error(fmt::format("the program's libauto speaks audit protocol {}, and this autogc {}",
                              message_.version, libauto::format::kAuditProtocolVersion));
    }
    return received_ == sizeof message_ ? State::kReady : State::kWaiting;
  }

  Checkpoint checkpoint() const {
    return {{message_.name, strnlen(message_.name, sizeof message_.name)},
            process_,
            message_.zone,
            message_.threads_parked != 0};
  }

  void release() const { send(get(), "", 1, MSG_NOSIGNAL); }

 private:
  FileDescriptor connection_;
  pid_t process_ = 0;
  CheckpointMessage message_ = {};
  std::size_t received_ = 0;
};

}  // namespace

std::vector<std::string> run_audited(const RunOptions& options, Progress& progress,
                                     const std::function<void(const Checkpoint&)>& visit) {
  constexpr int kPollMilliseconds = 100;
  const Listener listener;
  std::vector<Visitor> visitors;
  Child child(options, listener.path());
  std::vector<std::string> failures;

  while (true) {
    progress.step("", 0);  // No phase, so no progress line among the program's own output.
    // Asked first, so that whoever connected before the end is still met.
    const bool has_ended = child.has_ended();
    while (FileDescriptor connection{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
      visitors.emplace_back(std::move(connection));
    }
    for (auto visitor = visitors.begin(); visitor != visitors.end();) {
      const Visitor::State state = visitor->receive();
      if (state == Visitor::State::kReady) {
        visit(visitor->checkpoint());
        progress.step("", 0);
        visitor->release();
      } else if (state == Visitor::State::kGone) {
        failures.push_back(
            fmt::format("process {} ended in the middle of a checkpoint", visitor->process()));
      }
      visitor = state == Visitor::State::kWaiting ? visitor + 1 : visitors.erase(visitor);
    }
    if (has_ended && visitors.empty()) break;

    std::vector<pollfd> watched = {{listener.get(), POLLIN, 0},
                                   {has_ended ? -1 : child.end_signal(), POLLIN, 0}};
    for (const Visitor& visitor : visitors) watched.push_back({visitor.get(), POLLIN, 0});
    poll(watched.data(), watched.size(), kPollMilliseconds);
  }
  if (auto failure = child.failure()) failures.insert(failures.begin(), std::move(*failure));
  return failures;
}

}  // namespace inspector::audit
