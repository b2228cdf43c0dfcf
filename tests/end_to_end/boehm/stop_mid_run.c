/* Preloaded into a program that uses stock Boehm GC. At the first allocation after STOP_AFTER
   collections it collects, prints the library's own figures, and calls stop_here(). */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <gc.h>
#include <gc/gc_mark.h>
#include <stdlib.h>

#include "tests/programs/stop_here.h"

static void add_size(void* object, size_t bytes, void* total) {
  (void)object;
  *(size_t*)total += bytes;
}

static void tell_number(const char* name, size_t number) { tell(name, (void*)number); }

/* Runs with the library's lock held, so that no other thread, such as Guile's finalizer thread,
   changes a figure between its printing and the stop. */
static void* report_and_stop(void* unused) {
  size_t marked_bytes = 0;
  GC_enumerate_reachable_objects_inner(add_size, &marked_bytes);
  putchar('\n');
  tell_number("marked_bytes", marked_bytes);
  tell_number("heap_bytes", GC_get_heap_size());
  tell_number("free_page_bytes", GC_get_free_bytes());
  tell_number("unmapped_bytes", GC_get_unmapped_bytes());
  tell_number("allocated_bytes", GC_get_total_bytes());
  tell_number("full_collections", GC_get_gc_no());
  stop_here();
  return unused;
}

static void collect_and_stop(void) {
  /* A finalizer would allocate, and change the heap after it has been counted. */
  GC_set_finalize_on_demand(1);
  GC_set_finalizer_notifier(NULL);
  GC_gcollect();
  GC_call_with_alloc_lock(report_and_stop, NULL);
}

void* GC_malloc(size_t bytes) {
  static void* (*real_malloc)(size_t);
  static GC_word stop_after;
  if (real_malloc == NULL) {
    real_malloc = (void* (*)(size_t))dlsym(RTLD_NEXT, "GC_malloc");
    stop_after = strtoul(getenv("STOP_AFTER"), NULL, 10);
  }
  if (GC_get_gc_no() >= stop_after) {
    stop_after = (GC_word)-1;
    collect_and_stop();
  }
  return real_malloc(bytes);
}
