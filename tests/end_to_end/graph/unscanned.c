/* A barriered zone in which each block's only pointer is somewhere that the collector ignores. */
#include <auto_zone.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/programs/stop_here.h"

#define SETUP __attribute__((noinline)) static void

struct item {
  struct item* next;
  long value;
};
struct registry {
  long count;
  struct item* items[4];
};

struct item* g_unregistered;
struct registry* g_registry;
__thread struct item* t_current;
void* g_roots[5];
void* volatile g_fence;

static auto_zone_t* zone;
static sem_t holding;

static void* allocate(auto_zone_t* in, size_t size, auto_memory_type_t type) {
  return auto_zone_allocate_object(in, size, type, false, true);
}

static struct item* new_item(const char* name) {
  struct item* item = allocate(zone, sizeof *item, AUTO_MEMORY_SCANNED);
  tell(name, item);
  return item;
}

static uintptr_t hidden_item(const char* name) {
  struct item* item = new_item(name);
  auto_zone_share(zone, item);
  return hide(item);
}

SETUP hold_outside_the_heap(void) {
  g_unregistered = new_item("in_global");
  t_current = new_item("in_thread_local");
  pthread_key_t key;
  pthread_key_create(&key, NULL);
  pthread_setspecific(key, new_item("in_key"));
  g_registry = calloc(1, sizeof *g_registry);
  g_registry->items[2] = new_item("in_malloc");
  auto_zone_set_write_barrier(zone, &g_registry->items[2]->next, new_item("behind_malloc"));
  tell("malloc_slot", &g_registry->items[2]);
}

SETUP hold_inside_the_heap(void) {
  void** bytes = allocate(zone, 64, AUTO_MEMORY_UNSCANNED);
  auto_zone_add_root(zone, &g_roots[0], bytes);
  bytes[3] = new_item("in_unscanned_block");

  static const char class_word = 0;
  static const unsigned char skip_two_scan_one[] = {0x21, 0};
  auto_zone_register_class(zone, &class_word, "Shape", skip_two_scan_one, NULL);
  const void** shape = allocate(zone, 32, AUTO_OBJECT_SCANNED);
  shape[0] = &class_word;
  auto_zone_add_root(zone, &g_roots[1], shape);
  shape[1] = new_item("in_skipped_word");

  auto_zone_t* other = auto_zone_create("other");
  void** foreign = allocate(other, 32, AUTO_MEMORY_SCANNED);
  auto_zone_add_root(other, &g_roots[2], foreign);
  foreign[0] = new_item("in_other_zone");

  void** shared = allocate(zone, 48, AUTO_MEMORY_SCANNED);
  auto_zone_add_root(zone, &g_roots[3], shared);
  shared[0] = new_item("stored_without_barrier");
}

SETUP leave_dead_copies(void) {
  void* volatile* cached = malloc(64);
  void* volatile* binned = malloc(4000);
  g_fence = malloc(4000);
  cached[5] = binned[100] = new_item("in_freed_memory");
  free((void*)cached);
  free((void*)binned);

  void** garbage = allocate(zone, 64, AUTO_MEMORY_UNSCANNED);
  garbage[0] = new_item("in_garbage");
}

SETUP drop_after_collections(void) {
  auto_zone_add_root(zone, &g_roots[4], new_item("once_marked"));
  auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  auto_zone_root_write_barrier(zone, &g_roots[4], NULL);
  tell("empty_root_slot", &g_roots[4]);
}

static void* hold_for_ever(void* hidden) {
  void* volatile held = unhide((uintptr_t)hidden);
  sem_post(&holding);
  while (held != NULL) pause();
  return NULL;
}

static void* hold_and_end(void* hidden) {
  void* volatile deep[256];
  for (int i = 0; i < 256; ++i) deep[i] = unhide((uintptr_t)hidden);
  return deep[0] == NULL ? hidden : NULL;
}

SETUP hold_in_other_threads(void) {
  pthread_t thread;
  sem_init(&holding, 0, 0);
  pthread_create(&thread, NULL, hold_for_ever, (void*)hidden_item("in_unregistered_thread"));
  sem_wait(&holding);
  pthread_create(&thread, NULL, hold_and_end, (void*)hidden_item("in_ended_thread"));
  pthread_join(thread, NULL);
}

int main(void) {
  zone = auto_zone_create("main");
  drop_after_collections();
  auto_collector_disable(zone);
  hold_in_other_threads();
  hold_outside_the_heap();
  hold_inside_the_heap();
  leave_dead_copies();
  scrub_stack();
  stop_here();
  return 0;
}
