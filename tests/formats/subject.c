/* The program behind the kept heaps: one of each thing that the formats can record. Every block has
 * a type of its own, by which test_kept_files.py finds it. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "auto_zone.h"
#include "tests/programs/stop_here.h"

#define SCENE __attribute__((noinline)) static void
#define NEW(zone, name, bytes, kind)                        \
  ({                                                        \
    static auto_type_t type = {name};                       \
    auto_zone_allocate_typed(zone, bytes, 16, kind, &type); \
  })

struct Head {
  void* items;
  void* young;
};
struct Shape {
  const void* class_word;
  void* skipped;
  void* scanned;
};

static auto_zone_t* g_main;
static auto_zone_t* g_plain;
static auto_monitor_t* g_monitor;
static sem_t g_worker_is_ready;
struct Head* g_head;
struct Shape* g_shape;
void* g_in_data;
const void* g_weak;
const char g_shape_class;
char g_key;
char g_owner;
_Thread_local void* t_stored;

SCENE old_blocks(void) {
  auto_zone_add_root(g_main, &g_head, NEW(g_main, "Head", 16, AUTO_MEMORY_SCANNED));
  void** items = NEW(g_main, "Items", 64, AUTO_MEMORY_ALL_POINTERS);
  auto_store(&g_head->items, items);
  auto_store(&items[1], NEW(g_main, "Text", 100, AUTO_MEMORY_UNSCANNED));
  auto_store(&items[2], (char*)NEW(g_main, "Large", 40960, AUTO_MEMORY_SCANNED) + 24);
  auto_store(&items[3], NEW(g_main, "Tracked", 32, AUTO_MEMORY_SCANNED));
  auto_zone_enable_collection_checking(g_main);
  auto_zone_track_pointer(g_main, items[3]);
  auto_assign_weak_reference(g_main, items[1], &g_weak, NULL);
  auto_zone_set_associative_ref(g_main, items, &g_key, NEW(g_main, "Value", 16, 0));
  auto_zone_set_associative_ref(g_main, &g_owner, &g_key, NEW(g_main, "GlobalValue", 16, 0));

  void* retained = NEW(g_main, "Retained", 48, AUTO_MEMORY_SCANNED);
  for (int count = 0; count < 3; ++count) auto_zone_retain(g_main, retained);

  static const unsigned char layout[] = {0x21, 0};
  auto_zone_register_class(g_main, &g_shape_class, "Shape", layout, NULL);
  auto_zone_add_root(g_main, &g_shape,
                     auto_zone_allocate_object(g_main, 32, AUTO_OBJECT_SCANNED, false, true));
  g_shape->class_word = &g_shape_class;
  auto_store(&g_shape->scanned, NEW(g_main, "Scanned", 16, AUTO_MEMORY_SCANNED));

  g_in_data = NEW(g_plain, "InData", 16, AUTO_MEMORY_SCANNED);
  t_stored = NEW(g_plain, "InStorage", 16, AUTO_MEMORY_SCANNED);
}

SCENE new_blocks(void) {
  auto_store(&g_head->young, NEW(g_main, "Young", 16, AUTO_MEMORY_SCANNED));
  auto_store(&g_shape->skipped, NEW(g_main, "Skipped", 16, AUTO_MEMORY_SCANNED));
}

static void* wait_for_the_monitor(void* unused) {
  auto_zone_register_thread(g_main);
  void* volatile local = NEW(g_main, "Local", 80, AUTO_MEMORY_SCANNED);
  sem_post(&g_worker_is_ready);
  auto_monitor_enter(g_monitor);
  return local != NULL ? unused : NULL;
}

int main(void) {
  auto_set_allocation_log(2);
  g_main = auto_zone_create("main");
  g_plain = auto_zone_create_with_flags("plain", AUTO_ZONE_PLAIN_STORES);
  old_blocks();
  auto_collect(g_main, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  new_blocks();

  g_monitor = auto_monitor_create("fixture");
  auto_monitor_enter(g_monitor);
  sem_init(&g_worker_is_ready, 0, 0);
  pthread_t worker;
  pthread_create(&worker, NULL, wait_for_the_monitor, NULL);
  sem_wait(&g_worker_is_ready);
  sleep(1); /* Nothing says when the worker has begun to wait; the test would notice. */
  scrub_stack();
  stop_here();
  _exit(0);
}
