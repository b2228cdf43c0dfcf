// Boehm GC's calls that start, end and suspend threads. Its wrappers for pthreads register a new
// thread, and keep a thread's argument and result alive while only the C library holds them.
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include <csignal>
#include <map>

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

enum class Suspension { kAboutToBeHeld, kHeld, kHasEnded };

// Under the lock.
std::size_t g_registrations = 0;

// The threads for which the program has called GC_suspend_thread. Under the lock.
std::map<pthread_t, Suspension>& suspended_threads() {
  static auto* const threads = [] {
    pthread_atfork(nullptr, nullptr, [] { suspended_threads().clear(); });
    return new std::map<pthread_t, Suspension>;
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
  auto_zone_t* const started = zone();
  {
    // The lock keeps a thread from joining a world that the program has stopped.
    const Locked locked;
    auto_zone_register_thread(started);
    ++g_registrations;
    // The id may have been that of a thread which was suspended after it had ended.
    std::erase_if(suspended_threads(), [](const auto& entry) {
      return entry.first == pthread_self() && entry.second == Suspension::kHasEnded;
    });
  }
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
  const bool is_caller = thread == pthread_self();
  // If another thread is about to hold this one, we wait until it has.
  for (;; sched_yield()) {
    const Locked locked;
    const auto [entry, is_new] = suspended_threads().emplace(thread, Suspension::kAboutToBeHeld);
    if (is_new && is_caller) entry->second = Suspension::kHeld;
    if (is_new) break;
    if (entry->second != Suspension::kAboutToBeHeld) return;
  }
  const bool is_held = auto_private_hold_threads(started, thread);
  if (is_caller) return;
  const Locked locked;
  if (is_held || Results::get().has_ended(thread)) {
    suspended_threads()[thread] = is_held ? Suspension::kHeld : Suspension::kHasEnded;
  } else {
    suspended_threads().erase(thread);
  }
}

void GC_resume_thread(pthread_t thread) {
  // A thread that suspends itself is listed as held a moment before it is.
  for (;; sched_yield()) {
    const Locked locked;
    const auto entry = suspended_threads().find(thread);
    if (entry == suspended_threads().end()) return;
    if (entry->second == Suspension::kHasEnded ||
        (entry->second == Suspension::kHeld &&
         auto_private_release_threads([&](pthread_t held) { return held == thread; }))) {
      suspended_threads().erase(entry);
      return;
    }
  }
}

// As in libgc, the caller has the lock until it starts the world again. We cannot take it first,
// since a collection that waits for it would keep us from holding the threads. So we go round again
// if a thread has registered in between.
void GC_stop_world_external() {
  auto_zone_t* const started = zone();
  suspended_threads();
  take_lock();
  for (bool has_new_thread = true; has_new_thread;) {
    const std::size_t registrations = g_registrations;
    release_lock();
    auto_private_hold_threads(started, 0);
    take_lock();
    has_new_thread = g_registrations != registrations;
  }
}

void GC_start_world_external() {
  auto_private_release_threads([](pthread_t held) { return !suspended_threads().contains(held); });
  release_lock();
}

}  // extern "C"
}  // namespace libauto::boehm
