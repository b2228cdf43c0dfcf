// The little that the inspector reads of the machine code that Crystal compiles without optimising.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "debugger/target/target.h"

namespace inspector {

struct CodeEvent {
  enum class Kind : std::uint8_t {
    kCall,           // Of the function at `operand`.
    kFirstArgument,  // The constant `operand` becomes the first argument of the next call.
    kStore,          // Of the 32-bit constant `operand`, at the very address in a register.
  };

  Kind kind = Kind::kCall;
  std::uint64_t operand = 0;
};

// `code` lies at `start`, in `module`. This searches for bytes and decodes no other instruction, so
// it takes only calls within the module and small constants, which other bytes seldom look like.
std::vector<CodeEvent> find_code_events(std::span<const std::byte> code, Address start,
                                        AddressRange module);

// The registers of a suspended fiber, as they were in the call that switched away from it.
std::vector<Register> registers_of_fiber(const Target& target, Address stack_pointer);

}  // namespace inspector
