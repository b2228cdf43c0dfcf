// The autogc program's dealings with its terminal: output, colour, progress and Ctrl-C.
#pragma once

#include <csignal>
#include <string_view>

#include "debugger/support/progress_line.h"

namespace inspector {

// Throws Error if it cannot all be written: a full disk must not pass for an answer.
void print_output(std::string_view text);
// One line on standard error. Control characters, which may come from a target, are escaped.
void print_error(std::string_view message);
void print_warning(std::string_view message);

// Shows a line on standard error once work has taken a while, if that is a terminal. While it
// lives, Ctrl-C interrupts the work; work that does not notice within a second ends the program.
class TerminalProgress final : public ProgressLine {
 public:
  TerminalProgress();
  TerminalProgress(const TerminalProgress&) = delete;
  TerminalProgress& operator=(const TerminalProgress&) = delete;
  ~TerminalProgress() override;

 protected:
  bool interrupted() override;

 private:
  struct sigaction earlier_interrupt_ {};
  struct sigaction earlier_alarm_ {};
};

}  // namespace inspector
