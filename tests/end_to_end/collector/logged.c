/* Allocates while the test switches the allocation log. With an argument, the program switches it
   itself, as it must for a core. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "auto_zone.h"
#include "tests/programs/stop_here.h"

/* The history holds 32 pages of 2,048 entries. */
enum { kHistoryEntries = 32 * 2048 };

static auto_zone_t* zone;

static void* wrapper(size_t size) { return auto_zone_malloc(zone, size); }

static void* make_oldest(void) { return wrapper(100); }
static void* make_freed(void) { return auto_zone_malloc(zone, 300); }
static void* make_predecessor(void) { return auto_zone_malloc(zone, 3000); }
static void* make_forgotten(void) { return auto_zone_malloc(zone, 5000); }
static void* make_newest(void) { return auto_zone_malloc(zone, 77); }

static void churn(void) {
  for (int i = 0; i < 11 * kHistoryEntries; ++i) {
    auto_zone_allocate_object(zone, 16, AUTO_MEMORY_SCANNED, false, false);
  }
}

static void* worker(void* unused) {
  auto_zone_register_thread(zone);
  tell("worker", (void*)(uintptr_t)gettid());
  tell("from_worker", auto_zone_malloc(zone, 55));
  return unused;
}

int main(int argc, char** argv) {
  (void)argv;
  stop_here();
  if (argc > 1) auto_set_allocation_log(2);
  zone = auto_zone_create_with_flags("app", AUTO_ZONE_PLAIN_STORES);

  tell("oldest", make_oldest());
  /* This block keeps the freed block's span from being used again. */
  tell("neighbour", auto_zone_malloc(zone, 5000));
  void* forgotten = make_forgotten();
  churn();
  auto_zone_free(zone, forgotten);
  tell("forgotten", forgotten);
  pthread_t thread;
  pthread_create(&thread, NULL, worker, NULL);
  pthread_join(thread, NULL);
  tell("other_neighbour", auto_zone_malloc(zone, 3000));
  void* predecessor = make_predecessor();
  void* freed = make_freed();
  auto_zone_free(zone, freed);
  tell("freed", freed);
  tell("newest", make_newest());
  stop_here();

  if (argc > 1) auto_set_allocation_log(0);
  auto_zone_free(zone, predecessor);
  auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  for (int tries = 0; auto_zone_malloc(zone, 3000) != predecessor; ++tries) {
    if (tries == 100000) abort();
  }
  tell("successor", predecessor);
  stop_here();
  return 0;
}
