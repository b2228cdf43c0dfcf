// exits HOW [barriered]: ends the process while the collector thread is running destructors. The
// status is 0 unless one of them runs, or is still running, once a global has been destroyed.
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <thread>

#include "autogc/autogc.h"
#include "tests/programs/stop_here.h"

namespace {

constexpr int kSessions = 20'000;

std::atomic<int> g_destroyed;
std::atomic<bool> g_global_is_gone;
std::atomic<int> g_may_be_late;  // Exit does not wait for a deferred destructor that has begun.
std::mutex g_lock;
bool g_collects_at_exit;

[[noreturn]] void fail(const char* what) {
  std::fprintf(stderr, "%s\n", what);
  _exit(1);
}

struct Session {
  ~Session() {
    ++g_destroyed;
    const std::lock_guard lock(g_lock);
    usleep(1000);
    if (g_global_is_gone && g_may_be_late-- == 0)
      fail("a destructor ran after a global was destroyed");
  }
  long number = 7;
};

uintptr_t g_last_session;

[[gnu::noinline]] void drop_sessions(int count) {
  for (int i = 0; i < count; ++i) g_last_session = hide(autogc::share(autogc::make<Session>()));
}

void wait_for_the_collector_thread() {
  static std::atomic<bool> is_done;
  auto_zone_collect_and_notify(
      autogc::default_zone(), AUTO_ZONE_COLLECT_FULL_COLLECTION, [](void*) { is_done = true; },
      nullptr);
  while (!is_done) usleep(1000);
}

struct Global {
  ~Global() {
    g_global_is_gone = true;
    usleep(20'000);  // Only gives a fault the time to show.
    if (!g_collects_at_exit) return;
    drop_sessions(1);
    scrub_stack();
    autogc::collect();
    wait_for_the_collector_thread();
    // An object that was never destroyed may still be in a list of the program's.
    if (!auto_zone_is_valid_pointer(autogc::default_zone(), unhide(g_last_session))) {
      fail("an object was freed without its destructor");
    }
  }
};

void construct_a_late_global() { static const Global global; }

void start_destructors() {
  // Otherwise most sessions would be destroyed in batches before the last one is made.
  auto_collector_disable(autogc::default_zone());
  drop_sessions(kSessions);
  auto_collector_reenable(autogc::default_zone());
  scrub_stack();
  auto_zone_collect(autogc::default_zone(), AUTO_ZONE_COLLECT_FULL_COLLECTION);
  while (g_destroyed == 0) usleep(100);
}

}  // namespace

int main(int argc, char** argv) {
  alarm(100);
  const std::string_view how = argc > 1 ? argv[1] : "";
  if (argc > 2) autogc::use_barriers();
  autogc::default_zone();
  g_collects_at_exit = how.starts_with("collect");

  if (how == "return" || how == "collect") {
    start_destructors();
    construct_a_late_global();
  } else if (how == "collect-when-idle") {
    construct_a_late_global();
  } else if (how == "other-thread") {
    construct_a_late_global();
    start_destructors();
    std::thread([] { std::exit(0); }).join();
  } else if (how == "deferred") {
    g_may_be_late = 1;
    autogc::defer_destructors();
    std::thread([] {
      for (;; usleep(100)) autogc::run_destructors();
    }).detach();
    start_destructors();
    construct_a_late_global();
  } else if (how == "holding-a-lock") {
    g_lock.lock();
    start_destructors();
  } else {
    return 2;
  }
}
