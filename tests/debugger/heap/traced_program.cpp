#include "tests/debugger/heap/traced_program.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>

#include "debugger/symbols/symbols.h"
#include "debugger/target/attached_process.h"
#include "debugger/target/x86_64/registers.h"
#include "tests/debugger/target/child_process.h"

namespace inspector {

TracedProgram::TracedProgram(std::vector<std::string> words) {
  words[0] = built_program(words[0]);
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  int gate[2];
  if (pipe2(gate, O_CLOEXEC) != 0 || (pid_ = fork()) < 0) throw Error("cannot start " + words[0]);
  if (pid_ == 0) {
    // In a group of its own, so that waiting for its threads finds no other child.
    setpgid(0, 0);
    // Lazy symbol binding would take most of the steps, and so would `rep` instructions, which
    // single-step one byte at a time. We turn both off.
    setenv("LD_BIND_NOW", "1", 1);
    setenv("GLIBC_TUNABLES",
           "glibc.cpu.x86_rep_stosb_threshold=1000000:glibc.cpu.x86_rep_movsb_threshold=1000000",
           1);
    close(gate[1]);
    char unused = 0;
    if (::read(gate[0], &unused, 1) == 0) execv(arguments[0], arguments.data());
    _exit(127);
  }
  setpgid(pid_, pid_);
  const bool seized =
      ptrace(PTRACE_SEIZE, pid_, nullptr, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL) == 0;
  if (!seized) kill(pid_, SIGKILL);
  close(gate[0]);
  close(gate[1]);
  if (!seized) throw Error("cannot trace " + words[0]);
  tracees_[pid_] = {};
}

TracedProgram::~TracedProgram() {
  if (tracees_.contains(pid_)) kill(pid_, SIGKILL);
  while (waitpid(-pid_, nullptr, __WALL) > 0) {
  }
}

pid_t TracedProgram::wait_for_event(int options) {
  int status = 0;
  const pid_t id = waitpid(-pid_, &status, __WALL | options);
  if (id == 0) return 0;
  if (id < 0) throw Error("the traced program is gone");
  if (!WIFSTOPPED(status)) {
    tracees_.erase(id);
    if (id != pid_ && WIFEXITED(status)) return 0;
    throw Error("the traced program died with status " + std::to_string(status));
  }
  tracees_[id].is_running = false;
  const int signal = WSTOPSIG(status);
  const int event = status >> 16;
  if (event == PTRACE_EVENT_CLONE) {
    unsigned long child = 0;
    ptrace(PTRACE_GETEVENTMSG, id, nullptr, &child);
    // The new thread may have reported its first stop already, and may even have ended.
    if (syscall(SYS_tgkill, pid_, child, 0) == 0) tracees_.try_emplace(static_cast<pid_t>(child));
  } else if (event == 0 && signal == SIGUSR1) {
    has_marker_ = true;
  } else if (event == 0 && signal != SIGTRAP) {
    tracees_[id].pending_signal = signal;
  }
  return id;
}

void TracedProgram::resume(pid_t id, bool step) {
  Tracee& tracee = tracees_.at(id);
  ptrace(step ? PTRACE_SINGLESTEP : PTRACE_CONT, id, nullptr,
         std::exchange(tracee.pending_signal, 0));
  tracee.is_running = true;
}

void TracedProgram::resume_all(bool step) {
  has_marker_ = false;
  for (const auto& [id, tracee] : tracees_) {
    if (!tracee.is_running) resume(id, step);
  }
}

void TracedProgram::stop_all() {
  const auto is_running = [](const auto& entry) { return entry.second.is_running; };
  for (const auto& [id, tracee] : tracees_) {
    if (tracee.is_running) ptrace(PTRACE_INTERRUPT, id, nullptr, nullptr);
  }
  while (std::any_of(tracees_.begin(), tracees_.end(), is_running)) wait_for_event();

  process_ = std::make_unique<LocalProcess>(pid_);
  if (modules_.size() != process_->modules().size()) modules_ = process_->modules();
  threads_ = process_->threads();
  for (Thread& thread : threads_)
    thread.registers = read_traced_registers(static_cast<pid_t>(thread.os_id));
}

void TracedProgram::run_to_marker() {
  for (resume_all(false); !has_marker_;) {
    if (const pid_t id = wait_for_event(); id != 0 && !has_marker_) resume(id, false);
  }
  stop_all();
}

void TracedProgram::run_for(unsigned microseconds) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::microseconds(microseconds);
  for (resume_all(false); Clock::now() < end;) {
    if (const pid_t id = wait_for_event(WNOHANG)) {
      resume(id, false);
    } else {
      usleep(20);
    }
  }
  stop_all();
}

bool TracedProgram::step_until(const std::function<bool(Address)>& wants_stop) {
  for (resume_all(true);;) {
    const pid_t id = wait_for_event();
    if (id == 0) continue;
    if (has_marker_ || wants_stop(ptrace(PTRACE_PEEKUSER, id, offsetof(user, regs.rip), nullptr)))
      break;
    resume(id, true);
  }
  stop_all();
  return has_marker_;
}

Address TracedProgram::hidden_address(std::string_view global) const {
  return ~read_value<Address>(Symbols(*this).find(global).value().address).value();
}

}  // namespace inspector
