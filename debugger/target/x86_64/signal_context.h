// Reads the ucontext_t that the kernel puts on a stack when it calls a signal handler.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "debugger/target/target.h"

namespace inspector {

// The start of a ucontext_t.
struct SignalContext {
  static constexpr std::uint64_t kAlignment = 16;

  std::uint64_t flags;
  Address link;
  Address alternate_stack;
  std::uint32_t alternate_stack_flags;
  std::uint64_t alternate_stack_bytes;
  std::array<std::uint64_t, NGREG> general;
  Address vector_state;

  // The alternate stack that the handler runs on, if these bytes, read from `address`, look like a
  // context that the kernel has put on one.
  std::optional<AddressRange> stack_of_handler(Address address) const;
};

// The registers in the ucontext_t at `address`; none if any cannot be read.
std::vector<Register> read_signal_context(const Target& target, Address address);

// For a signal handler in this process: where its thread will go on.
Address interrupted_instruction(const ucontext_t& context);

struct SystemCall {
  std::int64_t number = 0;
  std::int64_t second_argument = 0;
};

// For a handler in this process that was installed with SA_RESTART: the system call that its thread
// will make on return, which is the one that the signal interrupted.
std::optional<SystemCall> system_call_to_restart(const ucontext_t& context);

}  // namespace inspector
