// A running process, stopped only for as long as it takes to copy its memory.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>

#include "debugger/support/progress.h"
#include "debugger/target/target.h"

namespace inspector {

// The copy cannot be written. If none can be made, `warn` is told why, and the process stays
// stopped for as long as the target lives.
std::unique_ptr<Target> copy_process(pid_t pid, Progress& progress,
                                     const std::function<void(const std::string&)>& warn);

}  // namespace inspector
