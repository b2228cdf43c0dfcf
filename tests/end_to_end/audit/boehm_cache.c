/* A plain C program on stock Boehm GC. With "leak" it forgets to empty its cache; with "hide" it
   keeps the entries where no type leads to them. */
#include <gc.h>
#include <stdlib.h>
#include <string.h>

struct entry {
  struct entry* next;
  long key[9];
};

struct entry* g_cache;
void* g_anything;

/* This exit handler would hide the leak if it ran before the audit. */
static void tidy_up(void) { g_cache = NULL; }

__attribute__((noinline)) static void remember(long key) {
  struct entry* entry = GC_MALLOC(sizeof *entry);
  entry->key[0] = key;
  entry->next = g_cache;
  g_cache = entry;
}

int main(int argc, char** argv) {
  GC_INIT();
  atexit(tidy_up);
  for (long key = 0; key < 100; ++key) remember(key);
  const char* fault = argc > 1 ? argv[1] : "";
  if (strcmp(fault, "hide") == 0) g_anything = g_cache;
  if (strcmp(fault, "leak") != 0) g_cache = NULL;
  return 0;
}
