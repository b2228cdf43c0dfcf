// A live process, stopped with ptrace for as long as the target lives.
#pragma once

#include <sys/types.h>

#include <memory>

#include "debugger/support/progress.h"
#include "debugger/target/target.h"

namespace inspector {

// Stops every thread. The process goes on as it was when the target is destroyed (on any thread),
// when this throws, and when the inspector is killed. No signal is sent to it, and none is lost.
std::unique_ptr<Target> attach_to_process(pid_t pid, Progress* progress = nullptr);

}  // namespace inspector
