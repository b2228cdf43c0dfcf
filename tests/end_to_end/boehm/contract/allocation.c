/* Allocating, growing and freeing each kind of object, and what keeps one alive. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "tests/end_to_end/boehm/contract/contract.h"

static int is_zero(const void* memory, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) {
    if (((const char*)memory)[i] != 0) return 0;
  }
  return 1;
}

static void allocation(void) {
  for (size_t bytes = 0; bytes < 300000; bytes += 1 + bytes / 3) {
    for (int round = 0; round < 20; ++round) {
      char* block = round % 2 ? GC_malloc(bytes) : GC_malloc_ignore_off_page(bytes);
      CHECK(block != NULL && (uintptr_t)block % 16 == 0 && is_zero(block, bytes));
      CHECK(GC_size(block) > bytes && GC_base(block + bytes) == block && GC_is_heap_ptr(block));
      memset(block, 0xff, bytes);
      if (round % 3 == 0) GC_free(block);
    }
  }
  CHECK(GC_base((void*)g_slots) == NULL && GC_base(NULL) == NULL &&
        !GC_is_heap_ptr((void*)g_slots));
  GC_free(NULL);
  CHECK(strcmp(GC_strdup("text"), "text") == 0 && GC_strdup(NULL) == NULL);
  CHECK(strcmp(GC_strndup("text", 2), "te") == 0 && strcmp(GC_strndup("text", 9), "text") == 0);
  for (size_t alignment = 8; alignment <= 4096; alignment *= 2) {
    CHECK((uintptr_t)GC_memalign(alignment, 100) % alignment == 0);
  }
  void* aligned = NULL;
  CHECK(GC_posix_memalign(&aligned, 24, 8) == EINVAL);
  CHECK(GC_posix_memalign(&aligned, 64, 8) == 0 && (uintptr_t)aligned % 64 == 0);
}

static void scanning(void) {
  void** atomic = g_slots[0] = GC_malloc_atomic(16);
  void** pinned = GC_malloc_uncollectable(16);
  void** pinned_atomic = GC_malloc_atomic_uncollectable(16);
  store_watched(atomic, 0, 16, 0);
  store_watched(pinned, 1, 16, 0);
  store_watched(pinned_atomic, 2, 16, 0);
  store_watched(&g_slots[1], 3, 64, 64);
  collect();
  CHECK(!is_alive(0) && is_alive(1) && !is_alive(2) && is_alive(3));
  GC_free(pinned);
  collect();
  CHECK(!is_alive(1));
}

static NOINLINE void grow_each_kind(void) {
  g_slots[0] = GC_realloc(GC_malloc(8), 5000);
  g_slots[1] = GC_realloc(GC_malloc_atomic(8), 5000);
  store_watched(g_slots[0], 0, 16, 0);
  store_watched(g_slots[1], 1, 16, 0);
  store_watched(GC_realloc(GC_malloc_uncollectable(8), 5000), 2, 16, 0);
}

static void reallocation(void) {
  unsigned char* block = GC_realloc(NULL, 1);
  size_t size = 1;
  for (size_t next = 2; next < 1000000; size = next, next += next / 2) {
    memset(block, 7, size);
    block = GC_realloc(block, next);
    CHECK(block[0] == 7 && block[size - 1] == 7 && is_zero(block + size, next - size));
  }
  block = memset(GC_malloc(200), 7, 200);
  block = GC_realloc(GC_realloc(block, 180), 200);
  CHECK(block[179] == 7 && is_zero(block + 180, 20));
  CHECK(GC_realloc(block, 0) == NULL);
  grow_each_kind();
  collect();
  CHECK(is_alive(0) && !is_alive(1) && is_alive(2));
}

static void batches(void) {
  void* batch = NULL;
  void** kept = NULL;
  for (uintptr_t i = 0; i < 200000; ++i) {
    if (batch == NULL) batch = GC_malloc_many(24);
    void** cell = batch;
    batch = GC_NEXT(cell);
    CHECK(GC_size(cell) >= 24 && is_zero(cell + 1, 16));
    cell[0] = i % 4 == 0 ? kept : NULL;
    cell[2] = (void*)i;
    if (i % 4 == 0) kept = cell;
    if (i % 50001 == 0) collect();
  }
  for (uintptr_t i = 200000; i > 0; i -= 4, kept = kept[0]) CHECK(kept[2] == (void*)(i - 4));
  CHECK(GC_size(GC_malloc_many(100000)) >= 100000);
}

static void roots(void) {
  void** outside = calloc(4, sizeof *outside);
  GC_add_roots(outside, outside + 1);
  GC_add_roots(outside + 2, outside + 3);
  for (int i = 0; i < 3; ++i) store_watched(&outside[i], i, 16, 0);
  store_watched(&g_slots[0], 3, 16, 0);
  collect();
  CHECK(is_alive(0) && !is_alive(1) && is_alive(2) && is_alive(3));
  GC_remove_roots(outside, outside + 2);
  collect();
  CHECK(!is_alive(0) && is_alive(2));
  GC_clear_roots();
  collect();
  CHECK(!is_alive(2));
}

static int finalized;
static void count(void* block, void* unused) { (void)block, (void)unused, ++finalized; }

static NOINLINE void make_aligned(size_t alignment, size_t bytes) {
  char* block = GC_memalign(alignment, bytes);
  CHECK((uintptr_t)block % alignment == 0 && GC_base(block) == block && is_zero(block, bytes));
  CHECK(GC_base(block + GC_size(block) - 1) == block);
  GC_register_finalizer(block, count, NULL, NULL, NULL);
}

/* In libgc only these larger ones are blocks of their own. */
static void aligned_blocks(void) {
  for (int i = 0; i < 50; ++i) {
    make_aligned(64, 5000);
    make_aligned(4096, 100);
    make_aligned(4096, 40000);
  }
  collect();
  CHECK(finalized > 140); /* A stale word may keep one. */
}

/* A freed cell may come back as any kind, and must then be nothing but that. */
static void reuse(void) {
  for (int round = 0; round < 200; ++round) {
    const size_t bytes = 8 + round * 24;
    void** freed = memset(GC_malloc_uncollectable(bytes + 1), 0xff, bytes);
    GC_free(freed);
    CHECK(is_zero(watch(0, GC_malloc(bytes)), bytes));
    GC_free(GC_malloc_atomic(bytes));
    freed = GC_malloc_uncollectable(bytes + 1);
    store_watched(freed, 1, 16, 0);
    const uintptr_t hidden = hide(freed);
    freed = NULL;
    if (round % 20 != 0) continue;
    collect();
    CHECK(!is_alive(0) && is_alive(1));
    GC_free(unhide(hidden));
  }
  const size_t heap_bytes = GC_get_heap_size();
  static void* blocks[20000];
  for (int round = 0; round < 50; ++round) {
    for (int i = 0; i < 20000; ++i) *(long*)(blocks[i] = GC_malloc_uncollectable(64)) = i;
    for (int i = 0; i < 20000; ++i) CHECK(*(long*)blocks[i] == i), GC_free(blocks[i]);
  }
  CHECK(GC_get_heap_size() < heap_bytes + (8 << 20));
}

const Case allocation_cases[] = {CASE(aligned_blocks), CASE(reuse),        CASE(allocation),
                                 CASE(scanning),       CASE(reallocation), CASE(batches),
                                 CASE(roots),          {NULL, NULL}};
