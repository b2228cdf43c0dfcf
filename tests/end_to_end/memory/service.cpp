// A service on libauto. For each line of its input it leaks sessions, each of which owns malloc
// memory, and at the second line it fills a much larger cache, once.
#include <autogc/autogc.h>
#include <semaphore.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <thread>
#include <utility>

#include "tests/programs/stop_here.h"

using autogc::make;
using autogc::Member;
using autogc::Root;

struct Session {
  Member<Session> previous;
  std::string log = std::string(10'000, 'x');
};

struct CacheEntry {
  Member<CacheEntry> next;
  char bytes[1016] = {};
};

Root<Session> g_sessions;
Root<Session> g_guests;
Root<CacheEntry> g_cache;
sem_t g_entered;

struct Stuck {
  ~Stuck() {
    sem_post(&g_entered);
    for (;;) pause();
  }
};

namespace {

void leak_sessions(Root<Session>& list) {
  for (int i = 0; i < 50; ++i) {
    auto* session = make<Session>();
    session->previous = list.get();
    list = session;
  }
}

[[gnu::noinline]] void fill_cache() {
  for (int i = 0; i < 32'000; ++i) {
    auto* entry = make<CacheEntry>();
    entry->next = g_cache.get();
    g_cache = entry;
  }
}

[[gnu::noinline]] void keep_one_in_four() {
  for (CacheEntry* kept = g_cache; kept != nullptr; kept = kept->next) {
    for (int i = 0; i < 3 && kept->next; ++i) kept->next = std::exchange(kept->next->next, nullptr);
  }
}

[[gnu::noinline]] void drop_stuck_object() {
  const Root<Stuck> global = make<Stuck>();
  tell("stuck", global.get());
}

void collect() {
  scrub_stack();
  auto_collect(autogc::default_zone(), AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS,
               nullptr);
}

}  // namespace

int main(int count, char** /*words*/) {
  leak_sessions(g_sessions);
  if (count > 1) {
    fill_cache();
    keep_one_in_four();
    collect();
    stop_here();
    sem_init(&g_entered, 0, 0);
    std::thread(drop_stuck_object).join();
    std::thread(collect).detach();
    while (sem_wait(&g_entered) != 0) continue;
    stop_here();
    _exit(0);
  }
  char line[16];
  for (int round = 1; std::fgets(line, sizeof line, stdin) != nullptr; ++round) {
    leak_sessions(g_sessions);
    leak_sessions(g_guests);
    if (round == 2) fill_cache();
    std::puts("done");
    std::fflush(stdout);
  }
}
