/* An interpreter's heap in little, for the manual's plug-in to describe. Its stack is malloc memory
   that a root callback gives to the collector. */
#include <gc.h>
#include <gc/gc_mark.h>
#include <stdlib.h>

#include "tests/programs/stop_here.h"

enum { kTableTag = 0x7ab1e, kNumberTag = 0x2718, kStackSlots = 4, kItems = 100 };

struct value {
  long tag;
  void* contents;
};

void** g_stack;
static GC_push_other_roots_proc g_push_earlier;

void push_stack(void) {
  GC_push_all(g_stack, g_stack + kStackSlots);
  g_push_earlier();
}

static struct value* make(long tag, void* contents) {
  struct value* value = GC_MALLOC(sizeof *value);
  *value = (struct value){tag, contents};
  return value;
}

__attribute__((noinline)) static void run(void) {
  void** items = GC_MALLOC(kItems * sizeof *items);
  g_stack[1] = make(kTableTag, items);
  for (long i = 0; i < kItems; ++i) items[i] = make(kNumberTag, (void*)i);
  tell("item", items[42]);
  tell("garbage", make(kNumberTag, NULL));
}

int main(void) {
  GC_INIT();
  g_stack = calloc(kStackSlots, sizeof *g_stack);
  g_push_earlier = GC_get_push_other_roots();
  GC_set_push_other_roots(push_stack);
  run();
  scrub_stack();
  stop_here();
}
