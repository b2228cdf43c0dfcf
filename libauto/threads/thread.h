// A record for each thread that has used the collector, and the sections in which a thread must not
// be stopped. Only its own thread changes a record, apart from `next`, `stop_state`, and what a
// pause learns about its stack.
#pragma once

#include "libauto/format/threads.h"
#include "libauto/os/assertions.h"
#include "libauto/os/function_ref.h"
#include "libauto/os/interruptions.h"
#include "libauto/os/memory.h"
#include "libauto/os/published.h"

namespace libauto {

class Monitor;
struct Mutator;

// What freezing has changed about a thread. It means something only until the thread has thawed.
struct Freezing {
  SignalSet mask;          // All the signals that it blocks.
  SignalSet held_signals;  // Those that it blocks only because it is frozen.
  int cancel_state_when_thawed;
};

struct Thread : format::ThreadRecord {
  Mutator* mutators[format::kMaxZones + 1];  // By zone number.
  Address deepest_scanned;                   // For auto_zone_clear_stack.
  // Only the main thread's stack can grow past `stack_begin`, if the program raises its limit.
  bool stack_can_grow;
  Address stack_floor;  // No address up to this one will ever be in its stack.
  // The end of the stack that it runs on, if that is one that only `stack_end_slot` tells of. A
  // pause sets this, and it means nothing afterwards.
  Address other_stack_end;
  Freezing freezing;
  std::uint64_t audited_registrations;  // Its calls of auto_zone_register_thread under an audit.
  unsigned program_code_depth;          // How many ProgramCode scopes it is inside.
  // A hint for the fast path of allocation: the size classes in which it may have FreedCells.
  std::uint64_t freed_size_classes;
  bool exit_was_put_off;
  // These four are guarded by `thread_registry`.
  bool is_held;  // It stays parked when a pause ends.
  bool is_gone;  // It ended without running its exit handler.
  bool is_signalled;
  bool failed_to_stop;

  Range stack() const { return {stack_begin, stack_end}; }
};

// A zone's bit in a thread's `zone_mask`.
constexpr std::uint32_t thread_mask_of(std::uint32_t zone_number) {
  return 1U << (zone_number - 1);
}

// `this_thread` points at this until the thread has a record, so that fast paths need not test for
// null. It is never written.
extern Thread no_thread;
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Thread* this_thread;

// While a thread is away from the heap, its record is here and `this_thread` is `no_thread`. So a
// call into the collector misses every fast path, and current_thread() brings the thread back.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Thread* away_thread;

// `on_exit` runs on each program thread that has a record, as it ends.
void initialize_threads(void (*on_exit)(Thread&));
Thread& adopt_this_thread();
inline Thread& current_thread() {
  return this_thread != &no_thread ? *this_thread : adopt_this_thread();
}
std::uint32_t current_os_id();

// What the calling thread is doing, for assertions.
inline bool is_busy() { return peek(this_thread->activity) != format::kIdle; }
inline bool is_frozen() { return this_thread->saved_registers != 0; }
inline bool has_stopped_world() {
  return this_thread != &no_thread && peek(published.stopping_thread) == this_thread->os_id;
}
// A thread's spans, queues and counts are used by that thread in a Busy section, or by a pause.
inline bool may_use_state_of(const Thread& owner) {
  return (&owner == this_thread && is_busy()) || has_stopped_world();
}

// Starts a thread of the collector's own, with the program's signals blocked. It never ends.
bool start_thread(format::Role role, const char* name, std::size_t stack_bytes,
                  void (*run)(void* context), void* context);

// Guards the list of records and their zone masks. A pause holds it from start to end.
extern Monitor thread_registry;
void for_each_thread(FunctionRef<void(Thread&)> visit);
// Drops the records of the threads that did not survive a fork, calling `forget` for each one
// first.
void keep_only_this_thread(FunctionRef<void(Thread&)> forget);

// A scope in which the thread works for the collector, and runs none of the program's code.
//
// Its roots are `caller` and the stack above that, so the collector's own frames keep nothing
// alive. The program's signals wait and the thread cannot be cancelled, because a handler could
// move a pointer in a pause, or jump out and leave locks held and those roots in force.
class Frozen {
 public:
  explicit Frozen(const format::SavedRegisters* caller);
  Frozen(const Frozen&) = delete;
  // With asynchronous cancellation, this is where a request that has waited takes effect.
  ~Frozen() noexcept(false);

 private:
  Thread& thread_;
  Address outer_registers_;
};

// Undoes Frozen for a scope, to run the program's code. It does nothing in a thread that is not
// frozen. A longjmp out of it leaves the thread as it should be.
class Thawed {
 public:
  Thawed();
  Thawed(const Thawed&) = delete;
  ~Thawed();

 private:
  Thread& thread_;
  Address frozen_registers_;
};

// Runs `action` frozen with the registers that the thread has now, unless it is frozen already.
void run_frozen(FunctionRef<void()> action);
// For a frozen thread: whether a signal is waiting for it to thaw.
bool has_held_signal();

// Parks the caller for a pause that was requested while it was in a Busy section.
void park_after_busy();

// From this call on, pauses neither signal the caller nor wait for it. Its roots are `caller` and
// the stack above that, which must stay as they are.
void go_away(const format::SavedRegisters* caller);
// Undoes that, once no pause is under way. It does nothing in a thread that is not away.
void come_back();

inline void begin_busy(Thread& thread, format::Activity activity) {
  LIBAUTO_ASSERT(&thread == this_thread && !is_busy());
  poke(thread.activity, activity);
  // Pairs with on_stop_signal(), which runs on this same thread: it must see that we are busy
  // before any of the section's work is done. Likewise, end_busy() finishes that work first.
  compiler_fence();
}

// Returns whether the thread must now call park_after_busy().
inline bool end_busy(Thread& thread) {
  LIBAUTO_ASSERT(&thread == this_thread && is_busy());
  compiler_fence();
  poke(thread.activity, format::kIdle);
  // If the stop signal comes after this point, its handler parks the thread. If it came before, the
  // handler left the request standing, and we see it now.
  compiler_fence();
  return peek(thread.stop_state) == format::kStopRequested;
}

// A Busy section: a scope in which the thread cannot be parked, so no pause of its zones begins.
// Inside one, never wait for anything that a parked thread may hold.
class Busy {
 public:
  Busy(Thread& thread, format::Activity activity)
      : thread_(thread), is_outermost_(thread.activity == format::kIdle) {
    if (is_outermost_) begin_busy(thread, activity);
  }
  Busy(const Busy&) = delete;
  ~Busy() {
    if (is_outermost_ && end_busy(thread_)) [[unlikely]]
      park_after_busy();
  }

 private:
  Thread& thread_;
  bool is_outermost_;
};

}  // namespace libauto
