/* A small Boehm GC heap with every kind of block and table, for fuzz_heap to damage. It prints one
   block's address and waits. */
#define GC_THREADS
#include <gc/gc.h>
#include <gc/gc_typed.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void* g_list;
void* g_link;
void* g_wide[2];

static void finalize(void* block, void* data) { (void)block, (void)data; }

static void* wait_with(void* block) {
  pause();
  return block;
}

int main(void) {
  GC_set_markers_count(1);
  GC_INIT();
  GC_word pointer_words = 1;
  const GC_descr typed = GC_make_descriptor(&pointer_words, 2);
  for (size_t i = 0; i < 24; ++i) {
    void** node = i % 4 == 0 ? GC_malloc_explicitly_typed(32, typed) : GC_malloc(16 + i % 3 * 16);
    node[0] = g_list;
    node[1] = i % 8 == 1 ? GC_malloc(9000) : GC_malloc_atomic(24);
    if (i % 6 == 0) GC_register_finalizer(node, finalize, GC_malloc(8), NULL, NULL);
    g_list = node;
  }
  /* An object that is too wide for a one-word descriptor, and an array of such objects. */
  const GC_word wide_words[2] = {5, 9};
  const GC_descr wide = GC_make_descriptor(wide_words, 70);
  g_wide[0] = GC_malloc_explicitly_typed(70 * sizeof(void*), wide);
  g_wide[1] = GC_calloc_explicitly_typed(3, 70 * sizeof(void*), wide);
  *(void**)g_wide[0] = *(void**)g_wide[1] = g_list;
  *(void**)GC_malloc_uncollectable(16) = g_list;
  g_link = (void*)GC_HIDE_POINTER(g_list);
  GC_general_register_disappearing_link(&g_link, g_list);
  pthread_t thread;
  if (pthread_create(&thread, NULL, wait_with, g_list) != 0) abort();
  GC_gcollect();
  GC_free(GC_malloc(200));
  dprintf(STDOUT_FILENO, "%p\n", *(void**)g_list);
  pause();
}
