/* Builds a heap from a seed, and stops at SIGUSR1 with g_item_count items reachable. Each item is
   held in one of several ways, so that each way of reading is needed to find them all. It is built
   twice: on stock Boehm GC, where types are inferred, and on libauto, where they are registered. */
#include <signal.h>
#include <stdlib.h>

#ifdef ON_BOEHM_GC
#include <gc.h>
#else
#include "auto_zone.h"
#endif

struct item {
  struct item* next;
  long id[5];
};

struct shelf {
  struct shelf* next;
  struct item* items[600];
};

struct item* g_list;
struct shelf* g_shelves;
struct item* g_slots[8];
long g_item_count;

#ifdef ON_BOEHM_GC
static void start(void) { GC_INIT(); }
static void* allocate(size_t bytes) { return GC_MALLOC(bytes); }
static struct item* allocate_item(void) {
  const size_t header = rand() % 2 == 0 ? 0 : 32;
  return (struct item*)((char*)GC_MALLOC(header + sizeof(struct item)) + header);
}
#else
static auto_zone_t* g_zone;
static auto_type_t g_item_type = {.name = "item"};
static void start(void) { g_zone = auto_zone_create_with_flags("seeded", AUTO_ZONE_PLAIN_STORES); }
static void* allocate(size_t bytes) {
  return auto_zone_allocate_object(g_zone, bytes, AUTO_MEMORY_SCANNED, 0, 1);
}
static struct item* allocate_item(void) {
  return auto_zone_allocate_typed(g_zone, sizeof(struct item), 8, AUTO_MEMORY_SCANNED,
                                  &g_item_type);
}
#endif

static void hold_item(struct item** slot) {
  struct item* item = allocate_item();
  item->next = *slot;
  *slot = item;
  ++g_item_count;
}

int main(int argc, char** argv) {
  srand(argc > 1 ? (unsigned)atoi(argv[1]) : 0);
  start();
  for (int shelves = 2 + rand() % 3; shelves > 0; --shelves) {
    struct shelf* shelf = allocate(sizeof *shelf);
    shelf->next = g_shelves;
    g_shelves = shelf;
    for (int i = rand() % 200; i >= 0; --i) hold_item(&shelf->items[rand() % 600]);
    for (int i = rand() % 200; i >= 0; --i) hold_item(&g_list);
    hold_item(&g_slots[rand() % 8]);
  }
  raise(SIGUSR1);
  return 0;
}
