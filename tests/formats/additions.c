/* The program behind the kept heaps that have what format 2 added: a quarantine, logged stores, a
 * named fiber, and malloc memory. test_additions.py has the answers. */
#include <stdlib.h>
#include <unistd.h>

#include "auto_zone.h"
#include "tests/programs/stop_here.h"

#define SCENE __attribute__((noinline)) static void
#define NEW(name, bytes, kind)                                \
  ({                                                          \
    static auto_type_t type = {name};                         \
    auto_zone_allocate_typed(g_zone, bytes, 16, kind, &type); \
  })

struct Holder {
  void* child;
  char* buffer;
};
struct Registry {
  long count;
  void* entry;
};

static auto_zone_t* g_zone;
struct Holder* g_holder;
struct Registry* g_registry;
void* g_dangling;
void* g_fiber_stack[512] __attribute__((aligned(4096)));
void* g_fiber_pointer;

SCENE hold(void) {
  auto_zone_add_root(g_zone, &g_holder, NEW("Holder", 32, AUTO_MEMORY_SCANNED));
  auto_store(&g_holder->child, NEW("Child", 16, AUTO_MEMORY_SCANNED));
  g_holder->buffer = malloc(1000);
  g_dangling = NEW("Freed", 48, AUTO_MEMORY_SCANNED); /* This zone does not scan globals. */

  g_registry = calloc(1, sizeof *g_registry);
  auto_zone_add_root(g_zone, &g_registry->entry, NEW("Entry", 16, AUTO_MEMORY_SCANNED));
}

static void close_handle(void* handle) { (void)handle; }

SCENE suspend_a_fiber(void) {
  auto_zone_register_stack(g_zone, g_fiber_stack, sizeof g_fiber_stack);
  auto_zone_name_stack(g_zone, g_fiber_stack, "worker");
  auto_zone_set_stack_pointer_slot(g_zone, g_fiber_stack, &g_fiber_pointer);
  g_fiber_pointer = &g_fiber_stack[500];
  static auto_type_t handle = {"Handle", close_handle};
  g_fiber_stack[505] = auto_zone_allocate_typed(g_zone, 16, 16, AUTO_OBJECT_SCANNED, &handle);
  g_fiber_stack[100] = NEW("BelowThePointer", 16, AUTO_MEMORY_SCANNED);
}

int main(void) {
  g_zone = auto_zone_create("main");
  hold();
  scrub_stack();
  auto_collect(g_zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  suspend_a_fiber();
  scrub_stack();
  stop_here();
  _exit(0);
}
