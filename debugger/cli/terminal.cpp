#include "debugger/cli/terminal.h"

#include <fmt/core.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>

#include "debugger/commands/run_command.h"
#include "debugger/support/format.h"
#include "debugger/support/write_all.h"

namespace inspector {
namespace {

std::atomic<bool> g_interrupted = false;

void set_alarm(suseconds_t microseconds) {
  const itimerval timer{{0, 0}, {0, microseconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

// Ends the program. That is safe at any point, because the kernel releases a traced process when
// its tracer ends.
void give_up(int /*signal*/) {
  write_all(STDERR_FILENO, "\nautogc: error: interrupted\n");
  _exit(static_cast<int>(Status::kCouldNotAnswer));
}

void note_interrupt(int /*signal*/) {
  if (!g_interrupted.exchange(true)) set_alarm(800'000);
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void print_output(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) {
    throw Error(fmt::format("cannot write the output: {}", std::strerror(errno)));
  }
}

void print_error(std::string_view message) {
  write_all(STDERR_FILENO, "autogc: error: " + printable(message) + "\n");
}

void print_warning(std::string_view message) {
  write_all(STDERR_FILENO, "autogc: warning: " + printable(message) + "\n");
}

TerminalProgress::TerminalProgress() : ProgressLine(STDERR_FILENO) {
  g_interrupted = false;
  sigaction(SIGINT, nullptr, &earlier_interrupt_);
  sigaction(SIGALRM, nullptr, &earlier_alarm_);
  // A shell starts its background jobs with Ctrl-C ignored.
  if (earlier_interrupt_.sa_handler == SIG_IGN) return;
  handle(SIGALRM, give_up);
  handle(SIGINT, note_interrupt);
}

TerminalProgress::~TerminalProgress() {
  sigaction(SIGINT, &earlier_interrupt_, nullptr);
  if (g_interrupted) set_alarm(0);
  sigaction(SIGALRM, &earlier_alarm_, nullptr);
}

bool TerminalProgress::interrupted() { return g_interrupted; }

}  // namespace inspector
