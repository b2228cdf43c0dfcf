// Runs a program and meets each of its processes at each checkpoint. The program finds us through
// its environment, so wrapper scripts and forks need nothing more, and it is not traced.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "debugger/support/progress.h"

namespace inspector::audit {

// A process that waits for us.
struct Checkpoint {
  std::string name;
  pid_t process = 0;
  std::uint32_t zone = 0;  // From 1; 0 for all.
  bool threads_parked = false;
};

struct RunOptions {
  std::vector<std::string> command;
  bool output_to_stderr = false;  // Leaves standard output to the report.
  // Whether to record the 8 innermost calls of each allocation. Otherwise it is only the innermost,
  // which needs no unwinding and so costs the program little.
  bool needs_call_stacks = false;
};

// Returns what went wrong, a line each: a crash, a status other than 0. The process goes on when
// `visit` returns. If that throws, or the program cannot be started, so does this.
std::vector<std::string> run_audited(const RunOptions& options, Progress& progress,
                                     const std::function<void(const Checkpoint&)>& visit);

}  // namespace inspector::audit
