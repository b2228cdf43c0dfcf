// Debuggers show a frame for a function that left the stack by a tail call, where the debug info
// proves that it ran. Our frame numbers must count those too.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "debugger/symbols/unwind.h"

namespace inspector {

// How many functions lie between the one that `caller` called and the one that `callee` is in.
std::uint32_t count_tail_calls(ModuleSet& modules, const Frame& callee, const Frame& caller);

// If the call that returns to `return_address` went to a function that has exactly one tail call of
// a function whose name `is_wanted`: the address that such a call would have returned to.
std::optional<Address> find_tail_call(ModuleSet& modules, Address return_address,
                                      bool (*is_wanted)(std::string_view name));

}  // namespace inspector
