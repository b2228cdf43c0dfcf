/* The library's variables, its figures, and the size of its heap. */
#include <stdlib.h>
#include <string.h>

#include "tests/end_to_end/boehm/contract/contract.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void variables(void) {
  GC_all_interior_pointers = 0;
  GC_INIT();
  CHECK(GC_get_all_interior_pointers() == 0 && GC_size(GC_malloc(16)) == 16);
  store_watched(&g_slots[0], 0, 16, 0);
  collect();
  CHECK(is_alive(0));
  GC_no_dls = 1;
  collect();
  CHECK(!is_alive(0) && GC_get_no_dls() && GC_get_java_finalization());
}

static void statistics(void) {
  GC_INIT();
  CHECK(GC_is_init_called() && GC_get_version() >> 8 == 0x0802);
  GC_disable();
  GC_disable();
  GC_enable();
  const GC_word collections = GC_get_gc_no();
  const size_t total = GC_get_total_bytes();
  churn(16 << 20);
  collect();
  CHECK(GC_is_disabled() && GC_get_gc_no() == collections && GC_get_heap_size() >= 16 << 20);
  CHECK(GC_get_bytes_since_gc() >= 15 << 20 && GC_get_total_bytes() - total >= 15 << 20);
  CHECK(GC_get_total_bytes() - total <= 18 << 20);
  GC_enable();
  collect();
  CHECK(GC_get_gc_no() == collections + 1 && GC_get_bytes_since_gc() < 1 << 20);
  GC_word heap, free_bytes, unmapped, since, all;
  GC_get_heap_usage_safe(&heap, &free_bytes, &unmapped, &since, &all);
  GC_get_heap_usage_safe(NULL, NULL, NULL, NULL, NULL);
  CHECK(heap == GC_get_heap_size() && free_bytes == GC_get_free_bytes() && free_bytes <= heap);
  CHECK(heap - free_bytes < 4 << 20 && all == GC_get_total_bytes());
  GC_set_free_space_divisor(5);
  CHECK(GC_get_free_space_divisor() == 5);
}

static void time_in_collections(void) {
  for (int i = 0; i < 20; ++i) collect();
  CHECK(GC_get_full_gc_total_time() == 0);
  GC_start_performance_measurement();
  CHECK(GC_get_full_gc_total_time() == 0);
  for (int i = 0; i < 100000 && GC_get_full_gc_total_time() == 0; ++i) collect();
  const unsigned long milliseconds = GC_get_full_gc_total_time();
  GC_start_performance_measurement();
  CHECK(milliseconds > 0 && GC_get_full_gc_total_time() == milliseconds);
}

static void expect_room_for(size_t bytes) {
  const GC_word collections = GC_get_gc_no();
  churn(bytes);
  CHECK(GC_get_gc_no() <= collections + 1);
}

static void expand_heap(void) {
  GC_INIT();
  CHECK(GC_expand_hp(64 << 20));
  expect_room_for(48 << 20);
}

static void initial_heap_size(void) {
  setenv("GC_INITIAL_HEAP_SIZE", "64M", 1);
  GC_INIT();
  expect_room_for(48 << 20);
}

static size_t refused_bytes;
static void* refuse(size_t bytes) {
  refused_bytes = bytes;
  return NULL;
}

static NOINLINE size_t fill_heap(void) {
  size_t bytes = 0;
  for (void** node; (node = GC_malloc(1000)) != NULL && bytes < 256 << 20; bytes += 1000) {
    node[0] = g_slots[0];
    g_slots[0] = node;
  }
  for (void **node = g_slots[0], **next; node != NULL; node = next) next = node[0], node[0] = NULL;
  return bytes;
}

static int warnings;
static void count_warning(char* format, GC_word argument) {
  (void)format, (void)argument, ++warnings;
}

static void out_of_memory(void) {
  setenv("GC_MAXIMUM_HEAP_SIZE", "16384k", 1);
  GC_set_warn_proc(count_warning);
  GC_set_oom_fn(refuse);
  CHECK(GC_get_warn_proc() == count_warning && GC_get_oom_fn() == refuse);
  const size_t bytes = fill_heap();
  CHECK(bytes > 8 << 20 && bytes <= 16 << 20 && refused_bytes >= 1000 && warnings > 0);
  collect();
  churn(32 << 20);
  volatile size_t most = (size_t)-1;
  CHECK(GC_malloc(most) == NULL && GC_malloc_atomic(most - 8) == NULL && refused_bytes > 1 << 30);
  char* text = GC_strdup("intact");
  CHECK(GC_realloc(text, most) == NULL && strcmp(text, "intact") == 0);
}

const Case setting_cases[] = {
    CASE(variables),     CASE(statistics),          CASE(expand_heap), CASE(initial_heap_size),
    CASE(out_of_memory), CASE(time_in_collections), {NULL, NULL}};
