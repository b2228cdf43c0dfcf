// Boehm GC's thread calls. Its wrappers for pthreads register a new thread, and keep a thread's
// argument and result alive while only the C library holds them.
#include <dlfcn.h>
#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <map>
#include <mutex>

#include "libauto/boehm/drop_in.h"

namespace libauto::boehm {
namespace {

struct StackBase {
  void* cold_end;
};

struct Start {
  void* (*function)(void*);
  void* argument;
};

template <typename T>
T* allocate_root(const T& value) {
  void* block = auto_private_allocate(zone(), sizeof(T), AUTO_RETAINED_BLOCK_TYPE, nullptr);
  return block == nullptr ? nullptr : new (block) T(value);
}

sigset_t stop_signal_alone() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, auto_private_stop_signal());
  return signals;
}

// A new thread inherits its creator's mask, which may block everything.
void register_this_thread() {
  auto_zone_register_thread(zone());
  const sigset_t signals = stop_signal_alone();
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

// The results of threads that have ended and may yet be joined.
class Results {
 public:
  // Never destroyed: threads may end while the program exits.
  static Results& get() {
    static auto* const results = [] {
      auto* made = new Results;
      const auto unlock = [] { get().mutex_.unlock(); };
      pthread_atfork([] { get().mutex_.lock(); }, unlock, unlock);
      return made;
    }();
    return *results;
  }

  void keep_mine(void* result) {
    if (auto_zone_base_pointer(zone(), result) == nullptr) return;
    void** root = allocate_root(result);
    if (root == nullptr) auto_fatal("libgc: no memory to keep the result of a thread");
    {
      // Under the lock, so that detach() comes wholly before or after.
      const std::lock_guard lock(mutex_);
      if (is_joinable()) return void(roots_.emplace(pthread_self(), root));
    }
    auto_private_free(zone(), root, nullptr);
  }

  // Call this after a join. A new thread may already have reused the id and ended too, so we look
  // only at the oldest entry for it.
  void forget(pthread_t thread, const void* result) {
    std::unique_lock lock(mutex_);
    const auto entry = roots_.lower_bound(thread);
    if (entry == roots_.end() || entry->first != thread || *entry->second != result) return;
    release(entry, lock);
  }

  int detach(pthread_t thread) {
    std::unique_lock lock(mutex_);
    const int failure = pthread_detach(thread);
    const auto entry = roots_.find(thread);
    if (failure == 0 && entry != roots_.end()) release(entry, lock);
    return failure;
  }

 private:
  using Roots = std::multimap<pthread_t, void**>;

  static bool is_joinable() {
    pthread_attr_t attributes;
    int state = PTHREAD_CREATE_JOINABLE;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getdetachstate(&attributes, &state);
      pthread_attr_destroy(&attributes);
    }
    return state == PTHREAD_CREATE_JOINABLE;
  }

  void release(Roots::iterator entry, std::unique_lock<std::mutex>& lock) {
    void** root = entry->second;
    roots_.erase(entry);
    lock.unlock();
    auto_private_free(zone(), root, nullptr);
  }

  std::mutex mutex_;
  Roots roots_;
};

void* run_thread(void* root) {
  register_this_thread();
  const Start start = *static_cast<Start*>(root);
  auto_private_free(zone(), root, nullptr);
  void* result = start.function(start.argument);
  Results::get().keep_mine(result);
  return result;
}

// Holds off collections by blocking the stop signal: a pause must wait until it can stop this
// thread.
class CollectionsHeldOff {
 public:
  CollectionsHeldOff() {
    register_this_thread();
    const sigset_t signals = stop_signal_alone();
    pthread_sigmask(SIG_BLOCK, &signals, &earlier_);
  }
  CollectionsHeldOff(const CollectionsHeldOff&) = delete;
  CollectionsHeldOff& operator=(const CollectionsHeldOff&) = delete;
  ~CollectionsHeldOff() { pthread_sigmask(SIG_SETMASK, &earlier_, nullptr); }

 private:
  sigset_t earlier_;
};

}  // namespace

extern "C" {

int GC_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                      void* argument) {
  Start* root = allocate_root(Start{function, argument});
  if (root == nullptr) return EAGAIN;
  const int failure = pthread_create(thread, attributes, run_thread, root);
  if (failure != 0) auto_private_free(zone(), root, nullptr);
  return failure;
}

int GC_pthread_join(pthread_t thread, void** result) {
  void* joined = nullptr;
  if (const int failure = pthread_join(thread, &joined)) return failure;
  if (result != nullptr) *result = joined;
  Results::get().forget(thread, joined);
  return 0;
}

int GC_pthread_detach(pthread_t thread) { return Results::get().detach(thread); }
int GC_pthread_cancel(pthread_t thread) { return pthread_cancel(thread); }

void GC_pthread_exit(void* result) {
  Results::get().keep_mine(result);
  pthread_exit(result);
}

int GC_pthread_sigmask(int how, const sigset_t* signals, sigset_t* earlier) {
  if (signals == nullptr || how == SIG_UNBLOCK) return pthread_sigmask(how, signals, earlier);
  zone();  // The stop signal cannot change once the zone exists.
  sigset_t allowed = *signals;
  sigdelset(&allowed, auto_private_stop_signal());
  return pthread_sigmask(how, &allowed, earlier);
}

// The collector can pause while a library is being loaded, so this needs no lock.
void* GC_dlopen(const char* path, int mode) { return dlopen(path, mode); }

void GC_allow_register_threads() { zone(); }

int GC_get_stack_base(StackBase* base) {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return kUnimplemented;
  void* lowest = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &lowest, &bytes);
  pthread_attr_destroy(&attributes);
  base->cold_end = static_cast<char*>(lowest) + bytes;
  return kSuccess;
}

void* GC_call_with_stack_base(void* (*function)(StackBase*, void*), void* argument) {
  StackBase base{__builtin_frame_address(0)};
  return function(&base, argument);
}

int GC_thread_is_registered() {
  auto_zone_t* started = g_zone;
  return started != nullptr && auto_private_thread_is_registered(started);
}

// The whole of the thread's stack is scanned, which includes all below any base that is given.
int GC_register_my_thread(const StackBase* /*base*/) {
  if (GC_thread_is_registered()) return kDuplicate;
  register_this_thread();
  return kSuccess;
}

int GC_unregister_my_thread() {
  auto_zone_unregister_thread(zone());
  return kSuccess;
}

// How a program safely turns the hidden pointer in a disappearing link back into a real one.
void* GC_call_with_alloc_lock(void* (*function)(void*), void* argument) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  const CollectionsHeldOff held_off;
  return function(argument);
}

int GC_get_suspend_signal() {
  zone();
  return auto_private_stop_signal();
}

int GC_get_parallel() { return static_cast<int>(auto_private_marker_threads()); }

}  // extern "C"
}  // namespace libauto::boehm
