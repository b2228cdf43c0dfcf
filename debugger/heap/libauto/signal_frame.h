// Reads the frame that the kernel puts on a stack when it calls a signal handler.
#pragma once

#include <optional>
#include <vector>

#include "debugger/target/target.h"

namespace inspector::auto_heap {

// The registers in the ucontext_t at `address`; none if any cannot be read.
std::vector<Register> read_signal_context(const Target& target, Address address);

// The collector learns of an alternate stack only when it stops the thread, but a thread that runs
// on one has a signal frame above it, which describes the stack.
std::optional<AddressRange> alternate_stack_in_use(const Target& target, Address top);

}  // namespace inspector::auto_heap
