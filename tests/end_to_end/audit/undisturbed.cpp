// undisturbed SCENE: programs that must behave under an audit as they do alone.
#include <malloc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <thread>

#include "autogc/autogc.h"
#include "tests/programs/check.h"
#include "tests/programs/stop_here.h"

struct Settings {
  int level = 0;
};

std::mutex g_lock;

struct Connection {
  ~Connection() { const std::lock_guard lock(g_lock); }
};

// This initialiser creates the zone. So g_connection's destructor is registered after the zone's
// exit hook, and must still not run before the exit checkpoint.
autogc::Root<Settings> g_settings = autogc::make<Settings>();
autogc::Root<Connection> g_connection;

void read_a_root_often() {
  const std::size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 1'000'000; ++i) CHECK(g_settings->level == 0);
  for (int i = 0; i < 1000; ++i) std::thread([] { CHECK(g_settings->level == 0); }).join();
  CHECK(mallinfo2().uordblks < before + 24'000);
}

void fork_while_a_root_is_read() {
  const std::jthread reader([](const std::stop_token& stop) {
    while (!stop.stop_requested()) CHECK(g_settings->level == 0);
  });
  for (int i = 0; i < 30; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      for (int read = 0; read < 1000; ++read) CHECK(g_settings->level == 0);
      _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
  }
}

void reach_a_checkpoint_with_a_cancellation_pending() {
  static std::atomic<bool> has_returned;
  const auto run = [](void*) -> void* {
    pthread_cancel(pthread_self());
    auto_zone_checkpoint(nullptr, "cancelled");
    has_returned = true;
    return nullptr;
  };
  pthread_t thread;
  CHECK(pthread_create(&thread, nullptr, run, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
  CHECK(has_returned);
}

[[gnu::noinline]] void drop_a_connection() { autogc::make<Connection>(); }

void reach_a_checkpoint_with_a_lock_that_a_destructor_needs() {
  const std::lock_guard lock(g_lock);
  drop_a_connection();
  scrub_stack();
  auto_zone_checkpoint(nullptr, "locked");
}

[[gnu::noinline]] void exit_from_a_thread_that_never_used_the_collector() {
  g_connection = autogc::make<Connection>();
  std::thread([] { std::exit(0); }).join();
}

struct Link {
  autogc::Root<Link> next;
  autogc::Member<Connection> connection;
};

// Each collection frees one link, whose destructor lets go of the next.
[[gnu::noinline]] void drop_a_chain_of_roots() {
  Link* head = autogc::make<Link>();
  head->connection = autogc::make<Connection>();
  for (int i = 0; i < 50; ++i) {
    Link* link = autogc::make<Link>();
    link->next = head;
    head = link;
  }
}

int main(int argc, char** argv) {
  const std::string_view scene = argc > 1 ? argv[1] : "";
  if (scene == "reads") read_a_root_often();
  if (scene == "forks") fork_while_a_root_is_read();
  if (scene == "cancelled") reach_a_checkpoint_with_a_cancellation_pending();
  if (scene == "locked") reach_a_checkpoint_with_a_lock_that_a_destructor_needs();
  if (scene == "other-thread") exit_from_a_thread_that_never_used_the_collector();
  if (scene == "chain") drop_a_chain_of_roots();
  scrub_stack();
  std::puts("ended");
}
