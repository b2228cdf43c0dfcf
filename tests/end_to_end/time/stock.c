/* On Boehm GC: a block that survives three collections, and then only malloc memory points to. */
#define GC_THREADS
#include <gc.h>
#include <stdlib.h>

#include "tests/programs/stop_here.h"

struct session {
  long id;
  struct session* next;
};

struct session* volatile g_open;
struct session** g_cache;

__attribute__((noinline)) static void open_session(void) {
  for (int count = 0; count < 3; ++count) g_open = GC_MALLOC(sizeof *g_open);
  g_cache = malloc(sizeof *g_cache);
  *g_cache = g_open;
  tell("session", g_open);
}

static void* serve(void* unused) {
  open_session();
  scrub_stack();
  stop_here();
  for (int count = 0; count < 3; ++count) GC_gcollect();
  g_open = NULL;
  tell("collections", (void*)GC_get_gc_no());
  scrub_stack();
  GC_gcollect(); /* COLLECT */
  GC_gcollect();
  stop_here();
  return unused;
}

int main(void) {
  GC_INIT();
  pthread_t thread;
  return pthread_create(&thread, NULL, serve, NULL) != 0 || pthread_join(thread, NULL) != 0;
}
