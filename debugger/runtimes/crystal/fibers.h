// The roots that Crystal's callback gives the collector: the stack of each fiber that is not
// running. A running fiber's stack is its thread's.
#pragma once

#include <string>

#include "debugger/runtimes/object_reader.h"
#include "debugger/runtimes/runtime.h"

namespace inspector::crystal {

inline constexpr std::uint32_t kStringId = 1;
inline constexpr std::uint64_t kStringLength = 4, kStringText = 12;

// The start of a String in quotes; empty if there is no String.
std::string write_string(ObjectReader& memory, Address string);

// `list` is the value of Fiber::fibers. A fiber is placed at its innermost call that is not in the
// folder `library`. Throws StandsDown if the fibers are not laid out as expected.
void add_fiber_roots(const RuntimeContext& context, ObjectReader& memory, Address list,
                     const std::string& library, RuntimeRoots& roots);

}  // namespace inspector::crystal
