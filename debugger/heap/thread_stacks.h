// Where glibc has put the stacks of threads. A mapping does not tell: from glibc 2.42 on, a stack's
// guard page lies inside its mapping, and so the kernel merges neighbouring stacks into one.
#pragma once

#include <optional>
#include <vector>

#include "debugger/target/target.h"

namespace inspector {

// How much is taken for a stack whose end nobody knows.
inline constexpr std::uint64_t kUsualStackBytes = 8 << 20;

// A thread's own stack, from its guard up to its storage and descriptor. Empty if it is not found.
AddressRange own_stack(const Target& target, const Thread& thread);

// The stack that a thread is running on. If that is not its own, the mapping stands for it.
AddressRange stack_in_use(const Target& target, const Thread& thread);

// The alternate signal stack that contains the stack pointer `top`, if any. A collector learns of
// such a stack only when it stops the thread, but the signal's frame on that stack describes it.
std::optional<AddressRange> alternate_stack_in_use(const Target& target, Address top);

// glibc keeps the stacks of ended threads for reuse, with all that was on them.
std::vector<AddressRange> stacks_of_ended_threads(const Target& target);

}  // namespace inspector
