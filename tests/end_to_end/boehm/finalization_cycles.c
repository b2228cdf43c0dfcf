/* Drops blocks with each kind of finalizer, some of them on cycles, and stops. It then collects
   until nothing changes, and prints which finalizers ran: the other blocks are kept for ever. */
#include <gc.h>

#include "tests/programs/stop_here.h"

typedef void (*Register)(void*, GC_finalization_proc, void*, GC_finalization_proc*, void**);

static void report(void* block, void* name) {
  (void)block;
  printf("finalized %s\n", (const char*)name);
}

/* A ring of `length` blocks, of which the first has the finalizer; with 0, one block and no ring.
 */
__attribute__((noinline)) static void drop(const char* name, Register add_finalizer, int length) {
  void** first = GC_MALLOC(32);
  void** last = first;
  for (int i = 1; i < length; ++i) last = last[0] = GC_MALLOC(32);
  if (length != 0) last[0] = first;
  first[1] = GC_MALLOC_ATOMIC(1000);
  add_finalizer(first, report, (void*)name, NULL, NULL);
  tell(name, first);
}

int main(void) {
  GC_INIT();
  GC_set_warn_proc(GC_ignore_warn_proc);
  drop("ordered_alone", GC_register_finalizer, 0);
  drop("ordered_self", GC_register_finalizer, 1);
  drop("ordered_ring", GC_register_finalizer, 3);
  drop("ignoring_self", GC_register_finalizer_ignore_self, 1);
  drop("ignoring_ring", GC_register_finalizer_ignore_self, 3);
  drop("unordered_ring", GC_register_finalizer_no_order, 3);
  scrub_stack();
  stop_here();
  for (int round = 0; round < 5; ++round) {
    GC_gcollect();
    GC_invoke_finalizers();
    scrub_stack();
  }
  fflush(stdout);
  stop_here();
  return 0;
}
