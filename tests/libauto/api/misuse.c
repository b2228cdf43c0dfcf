/* Makes each mistake that has a breakpoint hook, in a zone in checking mode. */
#include <stdlib.h>

#include "auto_zone.h"
#include "tests/programs/stop_here.h"

static auto_zone_t* zone;
static void** live;
void* global;

static void** allocate(auto_memory_type_t type) {
  return auto_zone_allocate_object(zone, 32, type, false, true);
}

static void* allocate_unregistered(void* unused) {
  allocate(AUTO_MEMORY_SCANNED);
  return unused;
}

static void* store_local_of_another_thread(void* block) {
  auto_zone_register_thread(zone);
  auto_zone_set_write_barrier(zone, live + 1, block);
  live[1] = NULL;
  return NULL;
}

static void run_thread(void* (*function)(void*), void* argument) {
  pthread_t thread;
  pthread_create(&thread, NULL, function, argument);
  pthread_join(thread, NULL);
}

static void resurrect(void* object) { auto_zone_set_write_barrier(zone, live, object); }

__attribute__((noinline)) static void drop_resurrecting_object(void) {
  static auto_type_t type = {"Phoenix", resurrect, 0, 0};
  auto_zone_allocate_typed(zone, 64, 16, AUTO_OBJECT_SCANNED, &type);
}

int main(void) {
  zone = auto_zone_create_with_flags("misuse", AUTO_ZONE_CHECKING);
  live = auto_zone_allocate_object(zone, 32, AUTO_MEMORY_SCANNED, true, true);
  void** from_malloc = malloc(8);

  auto_zone_release(zone, allocate(AUTO_MEMORY_SCANNED));
  run_thread(allocate_unregistered, NULL);
  run_thread(store_local_of_another_thread, allocate(AUTO_MEMORY_SCANNED));
  auto_zone_write_barrier_memmove(zone, &global, live, 8);
  auto_zone_set_associative_ref(zone, from_malloc, zone, live);
  auto_store(from_malloc, live);
  drop_resurrecting_object();
  scrub_stack();
  auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  free(from_malloc);
  return 0;
}
