// What the collector knows about x86-64 and its ABI: pages, frames, registers and thread storage.
//
// A port to another processor replaces this folder, and the parts of format/threads.h that an
// inspector must know too: its registers, kRedZoneBytes and ThreadStorageLayout. It must also look
// again at read_word(), ScanBatch and the relaxed loads of a cell's state, since x86-64 gives every
// load acquire order, and every store release order, whether the code asks for that or not.
#pragma once

#include <cstddef>
#include <cstdint>

#include "libauto/format/threads.h"
#include "libauto/os/function_ref.h"
#include "libauto/os/memory.h"

namespace libauto {

inline constexpr std::size_t kCacheLineBytes = 64;
inline constexpr std::size_t kSystemPageBytes = 4096;
inline constexpr std::size_t kHugePageBytes = 2 * kMiB;
inline constexpr std::size_t kAddressSpaceBytes = std::size_t{1} << 47;

// Tells the processor that the caller is in a loop that waits for another thread.
inline void relax_while_spinning() { __builtin_ia32_pause(); }

// The numbers by which unwinding tables name registers.
enum DwarfRegister : std::uint64_t { kFramePointer = 6, kStackPointer = 7, kReturnAddress = 16 };
// Those tables count code in bytes, and the places of saved registers in steps of -8 (in LEB128).
inline constexpr std::uint8_t kDwarfCodeStep = 1;
inline constexpr std::uint8_t kDwarfDataStep = 0x78;
// How far below the caller's stack pointer a call leaves its return address.
inline constexpr std::size_t kReturnAddressDepth = kWordBytes;

// The registers that an unwinder needs, as they are when a call returns into the frame.
struct Frame {
  Address return_address;
  Address stack_pointer;
  Address frame_pointer;
};

// The frame of a function's caller, given that function's __builtin_frame_address(0). Asking for
// that address makes the function push its caller's frame pointer just below the return address.
inline Frame frame_above(Address frame_address) {
  return {read_word(frame_address + kWordBytes), frame_address + 2 * kWordBytes,
          read_word(frame_address)};
}

inline Address saved_stack_pointer(const format::SavedRegisters& registers) {
  return registers.rsp;
}
// Where a ucontext_t keeps the stack pointer, and all its general registers.
Address stack_pointer_slot_in(Address context);
inline Range registers_in(Address context) {
  const Address begin = context + format::kContextRegistersOffset;
  return {begin, begin + format::kContextRegistersBytes};
}
// For both of these, `signal_context` is the address of the ucontext_t that a handler was given.
Address interrupted_stack_pointer(Address signal_context);
// Visits the memory that holds the registers, vector registers included.
void for_each_interrupted_register(Address signal_context, FunctionRef<void(Range)> visit);

// Zeroes the caller's stack from `lowest` up to its stack pointer. memset cannot do that, because
// its own return address would lie in the range. The caller must also make calls, since only a
// function that makes none keeps variables below its stack pointer, in the red zone.
[[gnu::always_inline]] inline void zero_dead_stack(Address lowest) {
  asm volatile(
      "mov %%rsp, %%rcx\n"
      "sub %%rdi, %%rcx\n"
      "jbe 1f\n"
      "rep stosb\n"
      "1:"
      : "+D"(lowest)
      : "a"(0)
      : "rcx", "cc", "memory");
}

// The thread_local variables of the modules that were loaded at the start lie just below the thread
// pointer, which is also the thread's pthread_t.
inline Range static_thread_storage(Address thread_pointer, std::size_t bytes) {
  return {thread_pointer - bytes, thread_pointer};
}
// The address of the vector that leads to the thread's storage for each module.
inline Address thread_storage_vector(Address thread_pointer) {
  return read_word(thread_pointer + kWordBytes);
}

}  // namespace libauto
