/* boehm_contract CASE runs that case. With no case, it lists them. */
#include "tests/end_to_end/boehm/contract/contract.h"

#include <stdlib.h>
#include <string.h>

void* volatile g_slots[4];

static NOINLINE void collect_from_clean_stack(void) { GC_gcollect(); }

void collect(void) {
  scrub_stack();
  collect_from_clean_stack();
}

NOINLINE void churn(size_t bytes) {
  for (size_t done = 0; done < bytes; done += 64) memset(GC_malloc(48), 0x5a, 48);
}

/* A watched object's slot in malloc memory is cleared when it dies. */
static GC_word* watched;

NOINLINE void* watch(int index, void* object) {
  if (watched == NULL) watched = calloc(16, sizeof *watched);
  GC_unregister_disappearing_link((void**)&watched[index]);
  watched[index] = hide(object);
  CHECK(GC_general_register_disappearing_link((void**)&watched[index], object) == GC_SUCCESS);
  return object;
}

int is_alive(int index) { return watched[index] != 0; }

NOINLINE void store_watched(void* volatile* slot, int index, size_t bytes, size_t offset) {
  *slot = (char*)watch(index, GC_malloc(bytes)) + offset;
}

int main(int argc, char** argv) {
  const Case* const lists[] = {allocation_cases, finalizer_cases, setting_cases, thread_cases,
                               marking_cases,    stack_cases,     event_cases};
  for (size_t i = 0; i < sizeof lists / sizeof *lists; ++i) {
    for (const Case* each = lists[i]; each->name != NULL; ++each) {
      if (argc < 2) puts(each->name);
      if (argc < 2 || strcmp(argv[1], each->name) != 0) continue;
      each->run();
      puts("passed");
    }
  }
  return 0;
}
