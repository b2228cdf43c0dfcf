// Where a thread keeps its pointers. The thread is parked, or is the caller with saved registers.
#pragma once

#include <csignal>

#include "libauto/threads/thread.h"

namespace libauto {

// Records where its alternate signal stack is: as given, or by asking for the caller's.
void note_alternate_stack(Thread& thread, const stack_t& stack);
void note_own_alternate_stack();

// Moves `stack_begin` down if the stack has grown past it.
void follow_stack_growth(Thread& thread);
bool has_stack_grown_to(Thread& thread, Address address);
// The thread is the caller.
inline bool is_in_own_stack(Thread& thread, Address address) {
  if (address >= peek(thread.stack_begin)) return address < thread.stack_end;
  return address > thread.stack_floor && has_stack_grown_to(thread, address);
}

Address stack_pointer(const Thread& thread);
// Its stack pointer, less the red zone if a signal interrupted it.
Address lowest_live_address(const Thread& thread);
bool is_on_alternate_stack(const Thread& thread);
// Whether it runs on its own stack, its alternate signal stack, or the one at `other_stack_end`.
bool is_on_known_stack(const Thread& thread);
// Compares the stack pointer with the end that the program keeps in `stack_end_slot`, and sets
// `other_stack_end`. They disagree while the thread is half way through a switch of stacks.
bool agrees_with_stack_end_slot(Thread& thread);
// Whether the calling thread, which is frozen, runs on its own stack and not on any other.
bool is_on_own_stack(Thread& thread);
// Whether the address is a variable that AddressSanitizer has moved off the thread's stack.
bool is_in_fake_frame(const Thread& thread, Address address);
// Makes AddressSanitizer leave variables on the real stack from now on. We could not find the ones
// that it moved for a fiber: they may be on the fake stack of any thread that ran the fiber, or on
// a fake stack of the fiber's own.
void prevent_new_fake_frames();
// Visits the thread's registers, and the live parts of its own stack and of its alternate signal
// stack. If it is on a fiber's stack, the caller must visit that.
void for_each_root_range(Thread& thread, bool is_on_fiber, FunctionRef<void(Range)> visit);

}  // namespace libauto
