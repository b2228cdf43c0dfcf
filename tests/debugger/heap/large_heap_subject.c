/* large_heap_subject ring|unswept|array COUNT: builds a heap of that shape, and raises SIGUSR1. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "auto_zone.h"
#include "tests/programs/stop_here.h"

struct Link {
  struct Link* next;
  long padding[3];
};

struct Link* g_first;
struct Link** g_array;
volatile uintptr_t g_hidden_last;
volatile uintptr_t g_hidden_dead;
static auto_zone_t* zone;

static void* allocate(size_t bytes) {
  void* block = auto_zone_allocate_object(zone, bytes, AUTO_MEMORY_SCANNED, false, true);
  if (block == NULL) abort();
  return block;
}

/* Each link is followed in memory by `dead_between` dead blocks. */
__attribute__((noinline)) static void build_ring(long links, int dead_between) {
  struct Link* last = g_first = allocate(sizeof *last);
  for (long i = 1; i < links; ++i) {
    for (int n = 0; n < dead_between; ++n) g_hidden_dead = hide(allocate(sizeof *last));
    last = last->next = allocate(sizeof *last);
  }
  last->next = g_first;
  g_hidden_last = hide(last);
}

__attribute__((noinline)) static void build_array(long slots) {
  build_ring(1, 0);
  g_array = allocate(slots * sizeof *g_array);
  for (long i = 0; i < slots; ++i) g_array[i] = g_first;
}

__attribute__((noinline)) static void drop_a_block(void) { g_hidden_dead = hide(allocate(32)); }

/* We want unswept spans, so we let allocation start the collection. One that we asked for would
   sweep at once, and so would an allocation that needs a new span. */
__attribute__((noinline)) static void allocate_until_collected(void) {
  static uintptr_t weak;
  auto_assign_hidden_weak_reference(unhide(g_hidden_dead), &weak);
  scrub_stack();
  auto_collector_reenable(zone);
  while (__atomic_load_n(&weak, __ATOMIC_RELAXED) != 0) drop_a_block(), scrub_stack();
  auto_collector_disable(zone);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int is_unswept = strcmp(argv[1], "unswept") == 0;
  zone = auto_zone_create_with_flags("large", AUTO_ZONE_PLAIN_STORES);
  auto_collector_disable(zone);
  const long count = atol(argv[2]);
  strcmp(argv[1], "array") == 0 ? build_array(count) : build_ring(count, is_unswept ? 2 : 0);
  scrub_stack();
  is_unswept ? allocate_until_collected() : drop_a_block();
  scrub_stack();
  return raise(SIGUSR1);
}
