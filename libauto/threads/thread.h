// A record for each thread that has used the collector, and the sections in which a thread must not
// be stopped. Only its own thread changes a record, apart from `next` and `stop_state`.
#pragma once

#include "libauto/format/threads.h"
#include "libauto/os/function_ref.h"
#include "libauto/os/memory.h"

namespace libauto {

class Monitor;
struct Mutator;

struct Thread : format::ThreadRecord {
  Mutator* mutators[format::kMaxZones + 1];  // By zone number.
  Address deepest_scanned;                   // For auto_zone_clear_stack.
  std::uint64_t mask_when_frozen;            // Its blocked signals, as of `saved_registers`.
  Address cached_site_address;               // The allocation log's last lookup.
  std::uint32_t cached_site;
  unsigned program_code_depth;  // How many calls from the collector to the program it is in.
  bool exit_was_put_off;
  // These three belong to whoever holds the registry.
  bool is_gone;  // It ended without running its exit handler.
  bool is_signalled;
  bool failed_to_stop;

  Range stack() const { return {stack_begin, stack_end}; }
};

// Stands for a thread without a record, so that fast paths need not test for null. Never written.
extern Thread no_thread;
[[gnu::tls_model("initial-exec")]] extern constinit thread_local Thread* this_thread;

// `on_exit` runs on each program thread that has a record, as it ends.
void initialize_threads(void (*on_exit)(Thread&));
Thread& adopt_this_thread();
inline Thread& current_thread() {
  return this_thread != &no_thread ? *this_thread : adopt_this_thread();
}
std::uint32_t current_os_id();

// Starts a thread of the collector's own, with the program's signals blocked. It never ends.
bool start_thread(format::Role role, const char* name, std::size_t stack_bytes,
                  void (*run)(void* context), void* context);

// Guards the list of records and their zone masks. A pause holds it from start to end.
extern Monitor thread_registry;
void for_each_thread(FunctionRef<void(Thread&)> visit);
// In a forked child, where `forget` is first called for each thread that is no more.
void keep_only_this_thread(FunctionRef<void(Thread&)> forget);

// Runs `action` with the thread's roots frozen as they are now, unless they already are.
void with_saved_registers(FunctionRef<void()> action);

// Sets the thread's saved registers for a scope. Null thaws them, to run the program's own code.
class SavedRegistersScope {
 public:
  explicit SavedRegistersScope(const format::SavedRegisters* registers);
  SavedRegistersScope(const SavedRegistersScope&) = delete;
  ~SavedRegistersScope();

 private:
  Thread& thread_;
  Address outer_;
  std::uint64_t outer_mask_;
};

// Parks the caller for a stop that it put off.
void park_after_busy();

inline void begin_busy(Thread& thread, format::Activity activity) {
  poke(thread.activity, activity);
  compiler_fence();
}

// Returns whether the thread must now call park_after_busy().
inline bool end_busy(Thread& thread) {
  compiler_fence();
  poke(thread.activity, format::kIdle);
  // A signal after this point parks the thread itself; one before it left the request standing.
  compiler_fence();
  return peek(thread.stop_state) == format::kStopRequested;
}

// No pause begins while this exists. Inside, never wait for anything that a parked thread may hold.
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
