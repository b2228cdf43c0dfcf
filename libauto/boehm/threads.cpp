// Boehm GC's calls that start, end and suspend threads. Its wrappers for pthreads register a new
// thread, and keep a thread's argument and result alive while only the C library holds them.
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include <csignal>
#include <map>
#include <set>

#include "libauto/boehm/drop_in.h"
#include "libauto/os/interruptions.h"

namespace libauto::boehm {
namespace {

// The results of threads that have ended and may yet be joined.
class Results {
 public:
  // Never destroyed: threads may end while the program exits.
  static Results& get() {
    static auto* const results = new Results;
    return *results;
  }

  void keep_mine(void* result) {
    auto_zone_t* const started = zone();
    // Under the lock, so that detach() comes wholly before or after.
    const Locked locked;
    if (!is_joinable()) return;
    void** root = &results_.emplace(pthread_self(), result)->second;
    if (result != nullptr) auto_zone_add_root(started, root, result);
  }

  // Call this after a join. A new thread may already have reused the id and ended too, so we look
  // only at the oldest entry for it.
  void forget(pthread_t thread, const void* result) {
    const Locked locked;
    const auto entry = results_.lower_bound(thread);
    if (entry != results_.end() && entry->first == thread && entry->second == result) erase(entry);
  }

  int detach(pthread_t thread) {
    const Locked locked;
    const int failure = pthread_detach(thread);
    const auto entry = results_.find(thread);
    if (failure == 0 && entry != results_.end()) erase(entry);
    return failure;
  }

  bool has_ended(pthread_t thread) const {
    const Locked locked;
    return results_.contains(thread);
  }

 private:
  using Table = std::multimap<pthread_t, void*>;

  static bool is_joinable() {
    pthread_attr_t attributes;
    int state = PTHREAD_CREATE_JOINABLE;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getdetachstate(&attributes, &state);
      pthread_attr_destroy(&attributes);
    }
    return state == PTHREAD_CREATE_JOINABLE;
  }

  void erase(Table::iterator entry) {
    if (entry->second != nullptr) auto_zone_remove_root(zone(), &entry->second);
    results_.erase(entry);
  }

  Table results_;
};

// The threads for which the program has called GC_suspend_thread. Under the lock.
std::set<pthread_t>& suspended_threads() {
  static auto* const threads = [] {
    pthread_atfork(nullptr, nullptr, [] { suspended_threads().clear(); });
    return new std::set<pthread_t>;
  }();
  return *threads;
}

// It lies on the creator's stack, which keeps the argument alive until the new thread has it.
struct Start {
  void* (*function)(void*);
  void* argument;
  sem_t is_taken;
};

void* run_thread(void* given) {
  register_this_thread();
  Start& start = *static_cast<Start*>(given);
  const auto function = start.function;
  void* const argument = start.argument;
  sem_post(&start.is_taken);
  void* result = function(argument);
  Results::get().keep_mine(result);
  return result;
}

}  // namespace

// A new thread inherits its creator's mask, which may block everything.
void register_this_thread() {
  auto_zone_register_thread(zone());
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, auto_private_stop_signal());
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

extern "C" {

int GC_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                      void* argument) {
  auto_zone_register_thread(zone());
  allow_marker_threads();
  const CancellationHeldOff uncancellable;
  Start start{function, argument, {}};
  sem_init(&start.is_taken, 0, 0);
  const int failure = pthread_create(thread, attributes, run_thread, &start);
  while (failure == 0 && sem_wait(&start.is_taken) != 0) continue;
  sem_destroy(&start.is_taken);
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

void GC_allow_register_threads() { allow_marker_threads(); }

int GC_thread_is_registered() {
  auto_zone_t* started = g_zone;
  return started != nullptr && auto_private_thread_is_registered(started);
}

int GC_unregister_my_thread() {
  forget_running_finalizer();
  auto_zone_unregister_thread(zone());
  return kSuccess;
}

void GC_set_suspend_signal(int signal) { auto_set_stop_signal(signal); }

int GC_get_suspend_signal() {
  zone();
  return auto_private_stop_signal();
}

// Programs ask so that they can leave the signal alone. We use only one.
[[gnu::alias("GC_get_suspend_signal")]] int GC_get_thr_restart_signal();

int GC_is_thread_suspended(pthread_t thread) {
  const Locked locked;
  return suspended_threads().contains(thread);
}

// We list the thread first, since it may be the caller, or be held with malloc's lock. A thread
// that has ended counts as suspended too.
void GC_suspend_thread(pthread_t thread) {
  auto_zone_t* const started = zone();
  {
    const Locked locked;
    if (!suspended_threads().insert(thread).second) return;
  }
  if (auto_private_hold_threads(started, thread) || Results::get().has_ended(thread)) return;
  const Locked locked;
  suspended_threads().erase(thread);
}

void GC_resume_thread(pthread_t thread) {
  // A thread that is listed and not held is about to be.
  for (;; sched_yield()) {
    const Locked locked;
    if (!suspended_threads().contains(thread)) return;
    if (auto_private_release_threads([&](pthread_t held) { return held == thread; }) ||
        Results::get().has_ended(thread)) {
      suspended_threads().erase(thread);
      return;
    }
  }
}

// As in libgc, the caller has the lock until it starts the world again.
void GC_stop_world_external() {
  suspended_threads();
  auto_private_hold_threads(zone(), 0);
  take_lock();
}

void GC_start_world_external() {
  auto_private_release_threads([](pthread_t held) { return !suspended_threads().contains(held); });
  release_lock();
}

}  // extern "C"
}  // namespace libauto::boehm
