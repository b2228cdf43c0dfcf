// The published format, part 3: threads and monitors.
#pragma once

#include "libauto/format/arena.h"
#include "libauto/format/history.h"

namespace libauto::format {

inline constexpr std::uint32_t kMaxZones = 10;
inline constexpr std::uint64_t kRedZoneBytes = 128;
// Where a ucontext_t has the general registers, up to and including the instruction pointer.
inline constexpr std::uint64_t kContextRegistersOffset = 40;
inline constexpr std::uint64_t kContextRegistersBytes = 136;

// What a caller keeps across a call into the collector; `rsp` and `rip` are as after the return.
struct SavedRegisters {
  std::uint64_t rbx, rbp, r12, r13, r14, r15, rsp, rip;
};

// What a thread is doing in a Busy section. Unless it is kIdle, the thread puts off being stopped,
// and what it is changing may be half done.
enum Activity : std::uint8_t {
  kIdle = 0,
  kAllocating = 1,
  kInBarrier = 2,          // Global blocks may still point at its local ones, which are escaping.
  kCollectingLocally = 3,  // Likewise.
  kUpdatingTables = 4,     // Likewise.
};

enum StopState : std::uint32_t {
  kRunning = 0,
  kStopRequested = 1,
  kParked = 2,
  // It runs code that does not touch the heap, so a pause leaves it running. Its roots are those of
  // `saved_registers`. Version 1 has neither of these.
  kAway = 3,
  kAwayInPause = 4,  // It cannot come back until it is resumed.
};

enum class Role : std::uint32_t { kProgram, kCollector, kMarker };

// A thread's roots are its registers and its stack from the stack pointer, less the red zone, up to
// `stack_end`. On an alternate signal stack or a registered stack they are that stack from the
// stack pointer up, and all that is mapped of its own. With `saved_registers` set they are those
// registers and the stack from their `rsp`, so that the collector's own frames hold nothing.
struct ThreadRecord {
  Address next;
  std::uint64_t os_id;
  Address pthread;      // Also its thread pointer, fs_base.
  Address stack_begin;  // The main thread's may not be mapped that far, or may have grown further.
  Address stack_end;    // Below its static thread storage.
  Role role;
  std::uint32_t zone_mask;  // Bit n - 1 is set if zone n scans it.
  std::uint32_t stop_state;
  std::uint8_t activity;
  // 1 if it waits for a notification from `waiting_for`, and 0 if it waits to enter that monitor.
  std::uint8_t waits_for_notification;
  std::uint16_t unused;
  Address waiting_for;      // A MonitorRecord, or 0.
  Address saved_registers;  // SavedRegisters, or 0.
  Address signal_context;   // The ucontext_t that it was interrupted with, while parked; or 0.
  Address alternate_stack_begin;  // As of its last stop.
  Address alternate_stack_end;
  Address fake_stack;  // AddressSanitizer's, or 0. Frames there that the stack points at are roots.
  Address log_page;    // The LogPage that it is filling, or 0.
  // For each zone, the Table of block addresses, one word an entry, that it is finalizing after a
  // local collection; or 0. What those blocks refer to is a root.
  Address condemned[kMaxZones];

  // The record of version 1 ends here.
  // The block whose finalizer it is running, or 0; and the function, if that is not its type's.
  Address finalizing_block;
  Address finalizing_function;
  WatchEvent watch_event;
  // The word in which the program keeps the end of the stack that the thread runs on, or 0. While
  // that is not the thread's own stack, it is a root up to that end, and the own stack is none.
  Address stack_end_slot;
};

// Monitors are never freed: a destroyed one has an empty name, and is used again.
struct MonitorRecord {
  Address next;
  char name[48];
  std::uint32_t owner;    // OS id, or 0. The top bit is the lock's own: mask with kOwnerMask.
  std::uint32_t count;    // How many times the owner has entered.
  std::uint32_t waiters;  // Blocked on entering it.
  std::uint32_t notifications;
  std::uint64_t acquisitions;
  std::uint64_t contentions;
  std::uint64_t waited_nanoseconds;
  std::uint64_t belongs_to_program;
};
inline constexpr std::uint32_t kOwnerMask = 0x7fffffff;

// Where glibc keeps a thread's storage, which is a root in plain zones:
// - static: the `static_bytes` below the thread pointer;
// - of modules loaded later: the word at thread pointer + 8 leads to a vector of {block, to_free}
//   pairs indexed by module id, with its length at index -1; those with `to_free` set are separate;
// - pthread_setspecific: at thread pointer + `specific_offset` are 32 pointers, each 0 or to 32
//   {sequence, value} pairs.
struct ThreadStorageLayout {
  std::uint64_t static_bytes;
  std::uint64_t specific_offset;  // 0 if it could not be found.
};

}  // namespace libauto::format
