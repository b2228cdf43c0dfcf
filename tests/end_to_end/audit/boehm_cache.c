/* A plain C program on stock Boehm GC. With an argument, it forgets to empty its cache. */
#include <gc.h>
#include <stdlib.h>

struct entry {
  struct entry* next;
  long key[9];
};

struct entry* g_cache;

/* It would hide the leak if the audit came after it. */
static void tidy_up(void) { g_cache = NULL; }

__attribute__((noinline)) static void remember(long key) {
  struct entry* entry = GC_MALLOC(sizeof *entry);
  entry->key[0] = key;
  entry->next = g_cache;
  g_cache = entry;
}

int main(int argc, char** argv) {
  (void)argv;
  GC_INIT();
  atexit(tidy_up);
  for (long key = 0; key < 100; ++key) remember(key);
  if (argc == 1) g_cache = NULL;
  return 0;
}
