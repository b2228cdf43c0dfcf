// What the inspector knows about the processor and its ABI. No code outside this folder names a
// register, a DWARF register number or an instruction, apart from the two debuggers' adapters,
// which ask for registers by the debugger's names.
//
// A port to another processor supplies every header of this folder.
#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "debugger/target/target.h"

namespace libauto::format {
struct SavedRegisters;
}

namespace inspector {

inline constexpr std::string_view kProcessorName = "x86-64";
inline constexpr Elf64_Half kElfMachine = EM_X86_64;
// The unit in which a program's memory is mapped.
inline constexpr std::uint64_t kTargetPageBytes = 4096;
// The bytes below the stack pointer that a function may use without moving it.
inline constexpr std::uint64_t kRedZoneBytes = 128;

// Registers

std::optional<Address> find_stack_pointer(std::span<const Register> registers);
std::optional<Address> find_program_counter(std::span<const Register> registers);
// The thread pointer is also the thread's pthread_t, and the address of glibc's descriptor of the
// thread. The descriptor's first word holds its own address.
std::optional<Address> find_thread_pointer(std::span<const Register> registers);
Register thread_pointer_register(Address value);

// The registers that libauto saves when a thread calls into it.
std::vector<Register> named_registers(const libauto::format::SavedRegisters& saved);
Address& stack_pointer_in(libauto::format::SavedRegisters& saved);

// Where the thread's current function returns to, provided that it has not touched the stack.
std::optional<Address> find_leaf_return_address(const Target& target, const Thread& thread);

// The psABI's numbers.
namespace dwarf_register {
inline constexpr unsigned kStackPointer = 7;
inline constexpr unsigned kReturnAddress = 16;
inline constexpr unsigned kGeneralCount = 17;
}  // namespace dwarf_register

// DWARF's number for "rbx" or "ymm3".
std::optional<unsigned> register_number(std::string_view name);
bool is_kept_across_calls(std::uint64_t register_number);

// Thread storage

// Static thread storage lies below the thread pointer. This gives the start of the part that glibc
// has placed `offset` bytes away.
constexpr Address static_storage_at(Address thread_pointer, std::uint64_t offset) {
  return thread_pointer - offset;
}
// The word that points to the thread's vector of storage blocks, which glibc calls the DTV.
constexpr Address storage_vector_slot(Address thread_pointer) {
  return thread_pointer + kWordBytes;
}

// Instructions

// A debugger puts a function's breakpoint at most this far in, before the function has done any of
// its work.
inline constexpr std::uint64_t kPrologueBytes = 8;

// The result of a function that only returns a constant; nothing if its code does not load one.
std::optional<std::uint32_t> constant_returned_by(const Target& target, Address function);
// The address of the int that a function only loads and returns; nothing if it does anything else.
std::optional<Address> variable_returned_by(const Target& target, Address function);
// Every address that `code`, which lies at `start`, may have as an operand: absolute, or relative
// to the next instruction. No instruction is decoded, so most of the results are no addresses at
// all.
std::vector<Address> find_address_operands(std::span<const std::byte> code, Address start);

}  // namespace inspector
