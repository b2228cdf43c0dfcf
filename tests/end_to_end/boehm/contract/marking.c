/* What the program tells the marker: roots from a callback, exclusions, and the layouts of objects.
 */
#include <stdlib.h>
#include <string.h>

#include "tests/end_to_end/boehm/contract/contract.h"

static void** outside;
static GC_push_other_roots_proc push_earlier;

static void push_some(void) {
  GC_push_all(outside, outside + 1);
  void* in_this_frame = outside[1];
  GC_push_all_eager(&in_this_frame, &in_this_frame + 1);
  GC_push_conditional(outside + 2, outside + 3, 1);
  GC_set_mark_bit(outside[3]);
  CHECK(GC_is_marked(outside[3]));
  push_earlier();
}

static NOINLINE void fill_outside(void) {
  outside = calloc(5, sizeof *outside);
  for (int i = 0; i < 5; ++i) store_watched(&outside[i], i, 16, 0);
  store_watched(outside[0], 5, 16, 0);
  store_watched(outside[3], 6, 16, 0);
}

static void root_callback(void) {
  GC_INIT();
  GC_disable();
  fill_outside();
  push_earlier = GC_get_push_other_roots();
  GC_set_push_other_roots(push_some);
  GC_enable();
  collect();
  CHECK(is_alive(0) && is_alive(1) && is_alive(2) && is_alive(3) && !is_alive(4));
  CHECK(is_alive(5) && !is_alive(6)); /* A mark bit keeps a block, but not what that points to. */
  GC_set_push_other_roots(push_earlier);
  collect();
  CHECK(!is_alive(0) && !is_alive(3));
}

static void exclusions(void) {
  GC_INIT();
  outside = calloc(3, sizeof *outside);
  GC_add_roots(outside, outside + 3);
  GC_exclude_static_roots(outside + 1, outside + 2);
  GC_exclude_static_roots((void*)&g_slots[1], (void*)&g_slots[3]);
  for (int i = 0; i < 4; ++i) store_watched(&g_slots[i], i, 16, 0);
  for (int i = 0; i < 3; ++i) store_watched(&outside[i], 4 + i, 16, 0);
  collect();
  CHECK(is_alive(0) && !is_alive(1) && !is_alive(2) && is_alive(3));
  CHECK(is_alive(4) && !is_alive(5) && is_alive(6));
}

static int refuses_own_data;

static int filter_segments(const char* module, void* begin, size_t bytes) {
  (void)module;
  return !refuses_own_data || (size_t)((char*)g_slots - (char*)begin) >= bytes;
}

static void static_roots_filter(void) {
  GC_INIT();
  GC_register_has_static_roots_callback(filter_segments);
  store_watched(&g_slots[0], 0, 16, 0);
  collect();
  CHECK(is_alive(0));
  refuses_own_data = 1;
  collect();
  CHECK(!is_alive(0));
}

static void added_roots_in_a_refused_segment(void) {
  GC_INIT();
  refuses_own_data = 1;
  GC_register_has_static_roots_callback(filter_segments);
  collect();
  GC_add_roots((void*)&g_slots[1], (void*)&g_slots[2]);
  for (int i = 0; i < 3; ++i) store_watched(&g_slots[i], i, 16, 0);
  collect();
  CHECK(!is_alive(0) && is_alive(1) && !is_alive(2));
}

static void mark_outside(void) {
  GC_set_mark_bit(outside[0]);
  push_earlier();
}

static void mark_bit_of_an_uncollectable_block(void) {
  GC_INIT();
  outside = calloc(1, sizeof *outside);
  store_watched(outside[0] = GC_malloc_uncollectable(16), 0, 16, 0);
  push_earlier = GC_get_push_other_roots();
  GC_set_push_other_roots(mark_outside);
  collect();
  CHECK(is_alive(0));
}

static void mark_when_marking_ends(GC_EventType event) {
  if (event == GC_EVENT_MARK_END) GC_set_mark_bit(outside[0]);
}

static void mark_bit_when_marking_ends(void) {
  GC_INIT();
  GC_disable();
  fill_outside();
  GC_set_on_collection_event(mark_when_marking_ends);
  GC_enable();
  collect();
  CHECK(is_alive(0) && !is_alive(1));
}

/* Of the watched objects in these words of a block, only those in `kept` must survive. */
static NOINLINE void expect_kept(void** block, const int words[3], const char* kept) {
  g_slots[0] = block;
  for (int i = 0; i < 3; ++i) store_watched(&block[words[i]], i, 16, 0);
  collect();
  for (int i = 0; i < 3; ++i) CHECK(is_alive(i) == (kept[i] == 'y'));
  for (int i = 0; i < 3; ++i) block[words[i]] = NULL;
  collect();
}

static void typed_objects(void) {
  GC_word bitmap[4] = {0};
  GC_set_bit(bitmap, 1);
  const GC_descr second = GC_make_descriptor(bitmap, 3);
  expect_kept(GC_malloc_explicitly_typed(32, second), (int[]){0, 1, 2}, "nyn");
  expect_kept(GC_calloc_explicitly_typed(5000, 24, second), (int[]){4, 14997, 14998}, "yny");
  GC_set_bit(bitmap, 0);
  expect_kept(GC_malloc_explicitly_typed(32, GC_make_descriptor(bitmap, 2)), (int[]){0, 1, 2},
              "yyn");
  GC_set_bit(bitmap, 200);
  const GC_descr longer = GC_make_descriptor(bitmap, 201);
  expect_kept(GC_malloc_explicitly_typed_ignore_off_page(2000, longer), (int[]){199, 200, 201},
              "nyn");
  expect_kept(GC_malloc_explicitly_typed(32, GC_make_descriptor(bitmap, 0)), (int[]){0, 1, 2},
              "nnn");
}

static unsigned new_kind(GC_word descriptor, int adds_size) {
  return GC_new_kind(GC_new_free_list(), descriptor, adds_size, 1);
}

static void kinds(void) {
  GC_INIT();
  const GC_word second = (GC_word)1 << 62 | GC_DS_BITMAP;
  const int words[] = {1, 2, 3};
  const unsigned mapped = new_kind(second, 0);
  expect_kept(GC_generic_malloc(40, mapped), words, "ynn");
  expect_kept(GC_realloc(GC_generic_malloc(16, mapped), 50000), words, "ynn");
  expect_kept(GC_generic_malloc(40, new_kind(24, 0)), words, "yyn");
  expect_kept(GC_generic_malloc(40, new_kind(0, 1)), words, "yyy");
  expect_kept(GC_malloc_kind(40, GC_I_PTRFREE), words, "nnn");
  GC_word* own = GC_generic_malloc(40, new_kind(0 | GC_DS_PER_OBJECT, 0));
  own[0] = second;
  expect_kept((void**)own, words, "ynn");

  size_t bytes = 0;
  CHECK(GC_get_kind_and_size(GC_generic_malloc(40, mapped), &bytes) == (int)mapped && bytes == 48);
  CHECK(GC_get_kind_and_size(GC_malloc(8), NULL) == GC_I_NORMAL);
  const int uncollectable = GC_get_kind_and_size(GC_malloc_uncollectable(8), NULL);
  store_watched(GC_generic_or_special_malloc(8, uncollectable), 0, 8, 0);
  collect();
  CHECK(is_alive(0));
}

static void objects_with_vtables(void) {
  static GC_word vtable[2] = {0, (GC_word)1 << 61 | GC_DS_BITMAP};
  GC_INIT();
  GC_init_gcj_malloc(0, NULL);
  void** object = GC_gcj_malloc(32, vtable);
  CHECK(object[0] == vtable && GC_get_kind_and_size(object, NULL) == GC_gcj_kind);
  expect_kept(object, (int[]){1, 2, 3}, "nyn");
}

/* Its first word leads to malloc memory, and its second is weak. */
struct handle {
  void** elsewhere;
  void* weak;
};

static struct GC_ms_entry* mark_handle(GC_word* block, struct GC_ms_entry* top,
                                       struct GC_ms_entry* limit, GC_word environment) {
  const struct handle* handle = (struct handle*)block;
  CHECK(environment == 7);
  if (handle->weak == NULL) return top; /* libgc may pass a free cell. */
  return GC_MARK_AND_PUSH(*handle->elsewhere, top, limit, handle->elsewhere);
}

static int handle_kind;

static NOINLINE void* make_handle(void* held) {
  if (handle_kind == 0) handle_kind = new_kind(GC_MAKE_PROC(GC_new_proc(mark_handle), 7), 0);
  struct handle* handle = GC_generic_malloc(sizeof *handle, handle_kind);
  *(handle->elsewhere = malloc(sizeof held)) = held;
  handle->weak = handle;
  return handle;
}

static NOINLINE void make_chain_of_handles(void) {
  void* chain = watch(0, GC_malloc(16));
  for (int i = 0; i < 50000; ++i) chain = make_handle(chain);
  ((struct handle*)chain)->weak = watch(1, GC_malloc(16));
  g_slots[0] = chain;
}

static void mark_procedures(void) {
  GC_INIT();
  GC_start_mark_threads();
  make_chain_of_handles();
  collect();
  CHECK(is_alive(0) && !is_alive(1));
}

static char order[4];
static void note(void* block, void* letter) {
  (void)block;
  order[strlen(order)] = *(char*)letter;
}

static NOINLINE void make_finalizable_handle(void) {
  void* held = GC_malloc(16);
  GC_register_finalizer(held, note, "b", NULL, NULL);
  GC_register_finalizer(make_handle(held), note, "a", NULL, NULL);
}

static void finalizers_follow_mark_procedures(void) {
  GC_INIT();
  make_finalizable_handle();
  collect();
  CHECK(strcmp(order, "a") == 0);
  collect();
  CHECK(strcmp(order, "ab") == 0);
}

static void* unscanned_list;

static void mark_unscanned_list(void) {
  for (void* cell = unscanned_list; cell != NULL; cell = GC_NEXT(cell)) GC_set_mark_bit(cell);
  push_earlier();
}

/* As Guile does, we take numbers from a list of cells whose links the collector does not follow. */
static void inline_allocation(void) {
  GC_set_all_interior_pointers(0);
  GC_INIT();
  push_earlier = GC_get_push_other_roots();
  GC_set_push_other_roots(mark_unscanned_list);
  enum { kCount = 200000 };
  long** numbers = GC_malloc(kCount * sizeof *numbers);
  for (long i = 0; i < kCount; ++i) {
    if (unscanned_list == NULL) GC_generic_malloc_many(16, GC_I_PTRFREE, &unscanned_list);
    numbers[i] = unscanned_list;
    unscanned_list = GC_NEXT(unscanned_list);
    CHECK(GC_size(numbers[i]) == 16);
    numbers[i][0] = numbers[i][1] = i;
    if (i % 30011 == 0) collect();
  }
  for (long i = 0; i < kCount; ++i) CHECK(numbers[i][0] == i && numbers[i][1] == i);
}

static void lists_of_a_kind_that_skips_their_links(void) {
  GC_INIT();
  const unsigned kind = new_kind((GC_word)1 << 62 | GC_DS_BITMAP, 0);
  enum { kCount = 200000 };
  long** numbers = GC_malloc(kCount * sizeof *numbers);
  for (long i = 0; i < kCount; ++i) {
    if (unscanned_list == NULL) GC_generic_malloc_many(64, (int)kind, &unscanned_list);
    numbers[i] = unscanned_list;
    unscanned_list = GC_NEXT(unscanned_list);
    numbers[i][2] = i;
  }
  for (long i = 0; i < kCount; ++i) CHECK(numbers[i][2] == i);
}

static void count_if_watched(void* block, size_t bytes, void* count) {
  CHECK(GC_size(block) == bytes);
  *(int*)count += bytes == 3072 ? 1 : 0;
}

static NOINLINE void make_two_and_keep_one(void) {
  g_slots[0] = GC_malloc(16);
  *(void**)g_slots[0] = GC_malloc_atomic(3071);
  g_slots[1] = GC_malloc_atomic(3071);
  g_slots[1] = NULL;
}

static void enumeration(void) {
  make_two_and_keep_one();
  collect();
  int count = 0;
  GC_alloc_lock();
  CHECK(GC_is_marked(g_slots[0]));
  GC_enumerate_reachable_objects_inner(count_if_watched, &count);
  GC_alloc_unlock();
  CHECK(count == 1);
}

const Case marking_cases[] = {CASE(root_callback),
                              CASE(exclusions),
                              CASE(static_roots_filter),
                              CASE(added_roots_in_a_refused_segment),
                              CASE(mark_bit_of_an_uncollectable_block),
                              CASE(mark_bit_when_marking_ends),
                              CASE(lists_of_a_kind_that_skips_their_links),
                              CASE(typed_objects),
                              CASE(kinds),
                              CASE(objects_with_vtables),
                              CASE(mark_procedures),
                              CASE(finalizers_follow_mark_procedures),
                              CASE(inline_allocation),
                              CASE(enumeration),
                              {NULL, NULL}};
