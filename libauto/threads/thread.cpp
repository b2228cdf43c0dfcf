#include "libauto/threads/thread.h"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iterator>
#include <new>

#include "auto_zone.h"
#include "libauto/os/assertions.h"
#include "libauto/os/at_scope_exit.h"
#include "libauto/os/modules.h"
#include "libauto/os/published.h"
#include "libauto/os/virtual_memory.h"
#include "libauto/os/waiting.h"
#include "libauto/os/x86_64/entry_points.h"
#include "libauto/os/x86_64/processor.h"
#include "libauto/threads/monitor.h"

extern "C" {
[[gnu::weak, gnu::visibility("default")]] void* __asan_get_current_fake_stack();

[[gnu::visibility("hidden")]] void libauto_call_saving_registers(const void* action);
[[gnu::used]] void libauto_run_with_registers(const libauto::format::SavedRegisters* registers,
                                              const libauto::FunctionRef<void()>* action) {
  const libauto::Frozen frozen(registers);
  (*action)();
}
}
LIBAUTO_ENTRY_SAVING_REGISTERS(libauto_call_saving_registers, libauto_run_with_registers);

namespace libauto {

constinit Thread no_thread{};
[[gnu::tls_model("initial-exec")]] constinit thread_local Thread* this_thread = &no_thread;
[[gnu::tls_model("initial-exec")]] constinit thread_local Thread* away_thread = nullptr;
constinit Monitor thread_registry("thread registry");

namespace {

pthread_key_t exit_key;
void (*exit_handler)(Thread&);

// Records are used again but never unmapped. The first few are there even if mmap is refused.
Thread first_records[16];
Thread* unused_records;

void add_unused(Thread* records, std::size_t count) {
  for (std::size_t index = 0; index < count; ++index) {
    records[index].next = address_of(unused_records);
    unused_records = &records[index];
  }
}

Thread& link_record(format::Role role, Range stack) {
  const Lock lock(thread_registry);
  if (unused_records == nullptr) {
    constexpr std::size_t kBatchBytes = 16 * kKiB;
    const Address batch = map_memory(kBatchBytes);
    if (batch == 0) auto_fatal("out of memory for the record of a new thread");
    add_unused(pointer_to<Thread>(batch), kBatchBytes / sizeof(Thread));
  }
  Thread& thread = *unused_records;
  unused_records = pointer_to<Thread>(thread.next);
  thread = Thread{};
  thread.os_id = gettid();
  thread.pthread = pthread_self();
  thread.stack_begin = thread.stack_floor = stack.begin;
  thread.stack_end = thread.deepest_scanned = stack.end;
  thread.role = role;
  if (__asan_get_current_fake_stack != nullptr) {
    thread.fake_stack = address_of(__asan_get_current_fake_stack());
  }
  thread.next = published.threads;
  publish(published.threads, address_of(&thread));
  this_thread = &thread;
  return thread;
}

void unlink_record(Thread& thread) {
  LIBAUTO_ASSERT(thread_registry.is_held_by_caller());
  Address* link = &published.threads;
  while (*link != address_of(&thread)) link = &pointer_to<Thread>(*link)->next;
  publish(*link, thread.next);
  compiler_fence();
  add_unused(&thread, 1);
}

void on_thread_exit(void* record) {
  Thread& thread = *static_cast<Thread*>(record);
  come_back();
  // A thread that ends in a Busy section may leave a block half made or a monitor held, and the
  // next pause would wait for it for ever.
  if (thread.activity != format::kIdle) {
    auto_fatal(
        "thread %lu ended inside an allocation or a barrier: it was cancelled asynchronously, or a "
        "signal handler did not return",
        thread.os_id);
  }
  if (!thread.exit_was_put_off) {
    // glibc calls the keys' destructors in rounds. We set our key again to be called in the next
    // round, so that the other keys' destructors can still use the heap.
    thread.exit_was_put_off = true;
    pthread_setspecific(exit_key, record);
    return;
  }
  exit_handler(thread);
  const Lock lock(thread_registry);
  this_thread = &no_thread;
  unlink_record(thread);
}

Range find_own_stack() {
  pthread_attr_t attributes;
  void* lowest = nullptr;
  std::size_t bytes = 0;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) {
    auto_fatal("cannot find the stack of thread %d: out of memory, or /proc is not mounted",
               gettid());
  }
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  Range stack{address_of(lowest), address_of(lowest) + bytes};
  // glibc puts a thread's descriptor and static storage at the top of its stack.
  if (stack.contains(pthread_self())) {
    stack.end = static_thread_storage(pthread_self(), published.thread_storage.static_bytes).begin;
  }
  return stack;
}

struct Start {
  format::Role role;
  const char* name;
  std::size_t stack_bytes;
  void (*run)(void*);
  void* context;
  std::uint32_t taken = 0;
};

void* run_own_thread(void* argument) {
  const Start start = *static_cast<Start*>(argument);
  // Pairs with the load in start_thread(), whose frame holds the argument until we have copied it.
  publish(static_cast<Start*>(argument)->taken, 1);
  futex_wake_one(static_cast<Start*>(argument)->taken);
  pthread_setname_np(pthread_self(), start.name);
  // We avoid find_own_stack() here. It calls malloc, which would give this thread a malloc arena,
  // and add 64 MiB to every core file.
  const Address top = address_of(__builtin_frame_address(0));
  link_record(start.role, {top - start.stack_bytes, top});
  const AtScopeExit never_ends([&] {
    auto_fatal("a finalizer or a callback ended the thread \"%s\", which must last", start.name);
  });
  start.run(start.context);
  return nullptr;
}

SignalSet signals_to_hold() { return kDeferrableSignals & ~signal_bit(published.stop_signal); }

void freeze(Thread& thread, Address registers) {
  const SignalSet earlier = change_signal_mask(SIG_BLOCK, signals_to_hold());
  thread.freezing.held_signals = signals_to_hold() & ~earlier;
  poke(thread.freezing.mask, signals_to_hold() | earlier);
  // Blocking the signal that cancels is not enough: a cancellation point acts on a request itself.
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &thread.freezing.cancel_state_when_thawed);
  // Pairs with on_stop_signal() on this thread, which must find `freezing.mask` set by then. A
  // pause learns of the registers when the thread parks.
  publish(thread.saved_registers, registers);
  compiler_fence();
}

// We unblock the signals last. A handler may then run at once and jump away, and nothing is left
// undone.
void thaw(Thread& thread) {
  publish(thread.saved_registers, 0);
  pthread_setcancelstate(thread.freezing.cancel_state_when_thawed, nullptr);
  change_signal_mask(SIG_UNBLOCK, thread.freezing.held_signals);
}

}  // namespace

void initialize_threads(void (*on_exit)(Thread&)) {
  exit_handler = on_exit;
  if (pthread_key_create(&exit_key, on_thread_exit) != 0) auto_fatal("no pthread key is left");
  published.thread_storage = find_thread_storage_layout();
  add_unused(first_records, std::size(first_records));
}

Thread& adopt_this_thread() {
  if (away_thread != nullptr) {
    come_back();
    return *this_thread;
  }
  Thread& thread = link_record(format::Role::kProgram, find_own_stack());
  // We know the main thread by its storage, which is not at the top of its stack but far below.
  thread.stack_can_grow = thread.pthread < thread.stack_begin;
  if (thread.stack_can_grow) thread.stack_floor = thread.pthread;
  pthread_setspecific(exit_key, &thread);
  return thread;
}

std::uint32_t current_os_id() { return this_thread != &no_thread ? this_thread->os_id : gettid(); }

bool start_thread(format::Role role, const char* name, std::size_t stack_bytes,
                  void (*run)(void* context), void* context) {
  LIBAUTO_ASSERT(!is_busy() && !has_stopped_world());
  constexpr std::size_t kDescriptorRoom = 32 * kKiB;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes,
                            stack_bytes + published.thread_storage.static_bytes + kDescriptorRoom);
  const SignalSet previous = change_signal_mask(SIG_SETMASK, signals_to_hold());
  Start start{role, name, stack_bytes, run, context};
  pthread_t thread;
  const bool started = pthread_create(&thread, &attributes, run_own_thread, &start) == 0;
  change_signal_mask(SIG_SETMASK, previous);
  pthread_attr_destroy(&attributes);
  while (started && load(start.taken) == 0) futex_wait(start.taken, 0);
  return started;
}

void for_each_thread(FunctionRef<void(Thread&)> visit) {
  LIBAUTO_ASSERT(thread_registry.is_held_by_caller());
  for (Address next = published.threads; next != 0;) {
    Thread& thread = *pointer_to<Thread>(next);
    next = thread.next;
    visit(thread);
  }
}

void keep_only_this_thread(FunctionRef<void(Thread&)> forget) {
  const Lock lock(thread_registry);
  for_each_thread([&](Thread& thread) {
    if (&thread == this_thread) return;
    forget(thread);
    unlink_record(thread);
  });
}

Frozen::Frozen(const format::SavedRegisters* caller)
    : thread_(current_thread()), outer_registers_(thread_.saved_registers) {
  if (outer_registers_ == 0) {
    freeze(thread_, address_of(caller));
  } else {
    publish(thread_.saved_registers, address_of(caller));
  }
}

Frozen::~Frozen() noexcept(false) {
  if (outer_registers_ == 0) {
    thaw(thread_);
  } else {
    publish(thread_.saved_registers, outer_registers_);
  }
}

Thawed::Thawed() : thread_(current_thread()), frozen_registers_(thread_.saved_registers) {
  if (frozen_registers_ != 0) thaw(thread_);
}

Thawed::~Thawed() {
  if (frozen_registers_ != 0) freeze(thread_, frozen_registers_);
}

bool has_held_signal() {
  LIBAUTO_ASSERT(is_frozen());
  return (pending_signals() & this_thread->freezing.held_signals) != 0;
}

void run_frozen(FunctionRef<void()> action) {
  if (current_thread().saved_registers != 0) return action();
  libauto_call_saving_registers(&action);
}

}  // namespace libauto
