// How a process inspects itself. A thread that the collector has stopped may hold malloc's lock, or
// any other, so nothing is analysed here meanwhile. The stop lasts only as long as it takes to
// clone the process; the clone is a copy-on-write image of that instant, and is read like any
// target.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "debugger/analysis/session.h"
#include "libauto/format/threads.h"

namespace inspector {

// From LIBAUTO_ENTRY_SAVING_REGISTERS. What lies deeper on the calling thread's stack is no root.
using Caller = libauto::format::SavedRegisters;

// The other threads are running again when this returns. Throws Error if they could not be stopped.
std::shared_ptr<Session> freeze_this_process(const Caller& caller);

// For callers that promise their own callbacks a stopped world. `describe` runs inside the clone,
// and `use` gets its bytes back here before any other thread has moved. Throws Error.
void describe_while_stopped(const Caller& caller,
                            const std::function<std::vector<std::byte>(Session&)>& describe,
                            const std::function<void(std::span<const std::byte>)>& use);

}  // namespace inspector
