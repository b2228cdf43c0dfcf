/* A build with libgc's debugging allocator, which makes the mistake that its argument names. */
#define GC_DEBUG
#include <gc.h>
#include <gc/gc_mark.h>
#include <string.h>

#include "tests/programs/check.h"
#include "tests/programs/stop_here.h"

char* volatile g_kept;
static int finalized;

static void count(void* block, void* data) { finalized += block == unhide((uintptr_t)data); }

__attribute__((noinline)) static void use_each_call(void) {
  char* text = GC_REALLOC(GC_STRNDUP("grown text", 5), 40000);
  CHECK(strcmp(text, "grown") == 0 && GC_USR_PTR_FROM_BASE(GC_base(text)) == text);
  GC_FREE(text);
  void** pinned = GC_REALLOC(GC_MALLOC_UNCOLLECTABLE(8), 16);
  pinned[1] = GC_STRDUP("pinned");
  GC_REGISTER_FINALIZER(pinned[1], count, (void*)hide(pinned[1]), NULL, NULL);
  void* dropped = GC_MALLOC_ATOMIC(0);
  GC_REGISTER_FINALIZER(dropped, count, (void*)hide(dropped), NULL, NULL);
}

__attribute__((noinline)) static void leak_one(void) {
  g_kept = GC_MALLOC(24);
  GC_FREE(GC_MALLOC(30));
  CHECK(GC_MALLOC_ATOMIC(17) != NULL);
}

int main(int argc, char** argv) {
  const char* mistake = argc > 1 ? argv[1] : "none";
  GC_set_find_leak(strncmp(mistake, "leak", 4) == 0);
  GC_INIT();
  if (strcmp(mistake, "none") == 0) use_each_call();
  if (strncmp(mistake, "leak", 4) == 0) leak_one();
  if (strncmp(mistake, "overrun", 7) == 0) {
    g_kept = GC_MALLOC(21);
    g_kept[24] = 'x';
    if (strcmp(mistake, "overrun-and-free") == 0) GC_FREE(g_kept);
  }
  if (strcmp(mistake, "free-of-a-global") == 0) GC_FREE(&finalized);
  scrub_stack();
  if (strcmp(mistake, "leak-at-exit") != 0) GC_gcollect();
  stop_here();
  CHECK(strcmp(mistake, "none") != 0 || finalized == 1);
  return 0;
}
