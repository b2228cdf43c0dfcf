// Debuggers show a frame for a function that left the stack by a tail call, where the debug info
// proves that it ran. Our frame numbers must count those too.
#pragma once

#include <cstdint>

#include "debugger/symbols/unwind.h"

namespace inspector {

// How many functions lie between the one that `caller` called and the one that `callee` is in.
std::uint32_t count_tail_calls(ModuleSet& modules, const Frame& callee, const Frame& caller);

}  // namespace inspector
