#include "libauto/threads/thread_roots.h"

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "libauto/os/assertions.h"
#include "libauto/os/touched_pages.h"
#include "libauto/os/virtual_memory.h"
#include "libauto/os/x86_64/processor.h"

extern "C" [[gnu::weak, gnu::visibility("default")]] void* __asan_addr_is_in_fake_stack(
    void* fake_stack, void* address, void** begin, void** end);
extern "C"
    [[gnu::weak, gnu::visibility("default")]] int __asan_option_detect_stack_use_after_return;

namespace libauto {
namespace {

// AddressSanitizer moves a function's variables to a frame elsewhere, and keeps a pointer to it.
void visit_fake_frames(const Thread& thread, Range words, FunctionRef<void(Range)> visit) {
  for (Address slot = round_up(words.begin, kWordBytes); slot + kWordBytes <= words.end;
       slot += kWordBytes) {
    void* begin = nullptr;
    void* end = nullptr;
    if (__asan_addr_is_in_fake_stack(pointer_to(thread.fake_stack), pointer_to(read_word(slot)),
                                     &begin, &end) != nullptr) {
      visit({address_of(begin), address_of(end)});
    }
  }
}

Range alternate_stack(const Thread& thread) {
  return {thread.alternate_stack_begin, thread.alternate_stack_end};
}

}  // namespace

void note_alternate_stack(Thread& thread, const stack_t& stack) {
  const bool exists = (stack.ss_flags & SS_DISABLE) == 0;
  thread.alternate_stack_begin = exists ? address_of(stack.ss_sp) : 0;
  thread.alternate_stack_end = exists ? address_of(stack.ss_sp) + stack.ss_size : 0;
}

void note_own_alternate_stack() {
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) == 0) note_alternate_stack(*this_thread, stack);
}

// The kernel keeps a gap below the main thread's stack. So if memory is mapped without a break from
// the stack's end to below its known start, all of that is stack.
void follow_stack_growth(Thread& thread) {
  if (!thread.stack_can_grow) return;
  const int saved_errno = errno;
  const Address below = thread.stack_begin - 1;
  if (is_mapped({below, thread.stack_end}) && is_readable({below, below + 1})) {
    poke(thread.stack_begin, mapped_part_of_stack({0, thread.stack_end}).begin);
  }
  errno = saved_errno;
}

bool has_stack_grown_to(Thread& thread, Address address) {
  follow_stack_growth(thread);
  if (thread.stack().contains(address)) return true;
  // Something else is there, which the stack cannot pass. We need not ask about it again, nor about
  // its neighbours, since the kernel's gap is a mebibyte.
  thread.stack_floor = round_up(address, kMiB);
  return false;
}

Address stack_pointer(const Thread& thread) {
  LIBAUTO_ASSERT(&thread == this_thread ? is_frozen() : has_stopped_world());
  if (thread.saved_registers != 0) {
    return saved_stack_pointer(*pointer_to<const format::SavedRegisters>(thread.saved_registers));
  }
  return interrupted_stack_pointer(thread.signal_context);
}

Address lowest_live_address(const Thread& thread) {
  return stack_pointer(thread) - (thread.saved_registers != 0 ? 0 : format::kRedZoneBytes);
}

bool is_on_alternate_stack(const Thread& thread) {
  return alternate_stack(thread).contains(stack_pointer(thread));
}

bool is_on_known_stack(const Thread& thread) {
  return thread.stack().contains(stack_pointer(thread)) || is_on_alternate_stack(thread) ||
         thread.other_stack_end != 0;
}

// The program tells us only where a stack ends. We take it for the one that the thread is on if no
// guard page or gap lies between.
bool agrees_with_stack_end_slot(Thread& thread) {
  thread.other_stack_end = 0;
  const Address end = thread.stack_end_slot != 0 ? read_word(thread.stack_end_slot) : 0;
  if (end == 0 || is_on_alternate_stack(thread)) return true;
  const Address pointer = stack_pointer(thread);
  if (thread.stack().contains(pointer)) {
    // The program may count the thread's storage and descriptor as part of its stack.
    return end > thread.stack_begin &&
           (end <= thread.stack_end || is_readable({thread.stack_end, end}));
  }
  if (pointer >= end || !is_readable({pointer, end})) return false;
  thread.other_stack_end = end;
  return true;
}

bool is_on_own_stack(Thread& thread) {
  note_own_alternate_stack();
  return is_in_own_stack(thread, stack_pointer(thread)) && !is_on_alternate_stack(thread);
}

bool is_in_fake_frame(const Thread& thread, Address address) {
  return thread.fake_stack != 0 &&
         __asan_addr_is_in_fake_stack(pointer_to(thread.fake_stack), pointer_to(address), nullptr,
                                      nullptr) != nullptr;
}

void prevent_new_fake_frames() {
  if (&__asan_option_detect_stack_use_after_return == nullptr) return;
  poke(__asan_option_detect_stack_use_after_return, 0);
}

void for_each_root_range(Thread& thread, bool is_on_fiber, FunctionRef<void(Range)> visit_range) {
  const auto visit = [&](Range range) {
    visit_range(range);
    if (thread.fake_stack != 0) visit_fake_frames(thread, range, visit_range);
  };
  if (thread.saved_registers != 0) {
    visit({thread.saved_registers, thread.saved_registers + sizeof(format::SavedRegisters)});
  } else {
    for_each_interrupted_register(thread.signal_context, visit);
  }

  const Address lowest = lowest_live_address(thread);
  // An alternate stack or a fiber's stack may be an array on the thread's own stack. The stack
  // pointer is then within the thread's own stack, and yet there are live frames below it.
  const bool on_alternate = is_on_alternate_stack(thread);
  if (on_alternate) visit({lowest, thread.alternate_stack_end});
  if (!on_alternate && !is_on_fiber && thread.stack().contains(stack_pointer(thread))) {
    thread.deepest_scanned = std::min(thread.deepest_scanned, lowest);
    visit({lowest, thread.stack_end});
  } else if (!on_alternate && !is_on_fiber && thread.other_stack_end != 0) {
    // A program that switches stacks in this way gives us those that it has left, as roots.
    visit({lowest, thread.other_stack_end});
  } else {
    // The thread is on another stack, so we cannot tell how much of its own is live.
    LIBAUTO_ASSERT(has_stopped_world());
    TouchedPages().for_each_part(mapped_part_of_stack(thread.stack()), visit);
  }
}

}  // namespace libauto
