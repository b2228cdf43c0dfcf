// Where glibc has put the stacks of threads. A mapping does not tell: from glibc 2.42 on, a stack's
// guard page lies inside its mapping, and so the kernel merges neighbouring stacks into one.
#pragma once

#include <vector>

#include "debugger/target/target.h"

namespace inspector {

// A thread's own stack, from its guard up to its storage and descriptor. Empty if it is not found.
AddressRange own_stack(const Target& target, const Thread& thread);

// The stack that a thread is running on. If that is not its own, the mapping stands for it.
AddressRange stack_in_use(const Target& target, const Thread& thread);

// glibc keeps the stacks of ended threads for reuse, with all that was on them.
std::vector<AddressRange> stacks_of_ended_threads(const Target& target);

}  // namespace inspector
