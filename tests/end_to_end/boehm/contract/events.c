/* What the program hears of a collection, and how it calls one off. */
#include <semaphore.h>
#include <string.h>

#include "tests/end_to_end/boehm/contract/contract.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static char heard[32];

static void hear(char letter) { heard[strlen(heard)] = letter; }
static void hear_start(void) { hear('!'); }
static void hear_event(GC_EventType event) { hear("SmMrRExXyY"[event]); }

static pthread_t other;
static void hear_thread(GC_EventType event, void* thread) {
  CHECK((pthread_t)thread == other);
  hear(event == GC_EVENT_THREAD_SUSPENDED ? 't' : 'T');
}

static sem_t may_end;
static void* wait_to_end(void* unused) {
  while (sem_wait(&may_end) != 0) continue;
  return unused;
}

static void events(void) {
  GC_INIT();
  sem_init(&may_end, 0, 0);
  CHECK(pthread_create(&other, NULL, wait_to_end, NULL) == 0);
  GC_set_start_callback(hear_start);
  GC_set_on_collection_event(hear_event);
  GC_set_on_thread_event(hear_thread);
  CHECK(GC_get_start_callback() == hear_start && GC_get_on_collection_event() == hear_event &&
        GC_get_on_thread_event() == hear_thread);
  const GC_word before = GC_gc_no;
  collect();
  CHECK(strcmp(heard, "S!xtXmMyTYrRE") == 0 && GC_gc_no == before + 1);
  sem_post(&may_end);
  CHECK(pthread_join(other, NULL) == 0);
}

static int stop(void) { return 1; }
static int go_on(void) { return 0; }

static int collects_while_churning(void) {
  const GC_word before = GC_get_gc_no();
  churn(24 << 20);
  return GC_get_gc_no() != before;
}

static void calling_off(void) {
  GC_INIT();
  const GC_word before = GC_get_gc_no();
  CHECK(!GC_try_to_collect(stop) && GC_get_gc_no() == before);
  CHECK(GC_try_to_collect(go_on) && GC_get_gc_no() == before + 1);
  GC_dont_gc = 1;
  CHECK(GC_is_disabled() && !GC_try_to_collect(go_on));
  GC_dont_gc = 0;
  GC_set_stop_func(stop);
  collect();
  CHECK(GC_get_stop_func() == stop && GC_get_gc_no() == before + 1);
  GC_gcollect_and_unmap();
  CHECK(GC_get_gc_no() == before + 2);
  GC_set_stop_func(go_on);
  GC_set_disable_automatic_collection(1);
  CHECK(GC_get_disable_automatic_collection() && !collects_while_churning());
  GC_set_disable_automatic_collection(0);
  CHECK(collects_while_churning());
}

static GC_word last_heap_size;
static void note_heap_size(GC_word bytes) { last_heap_size = bytes; }

static void heap_resizing(void) {
  GC_INIT();
  GC_set_on_heap_resize(note_heap_size);
  g_slots[0] = GC_malloc_atomic(32 << 20);
  collect();
  CHECK(GC_get_on_heap_resize() == note_heap_size && last_heap_size >= 32 << 20);
}

static void profile(void) {
  GC_INIT();
  GC_disable();
  churn(8 << 20);
  GC_enable();
  collect();
  GC_free(GC_malloc(100000));
  struct {
    struct GC_prof_stats_s known;
    GC_word of_a_later_release;
  } all;
  CHECK(GC_get_prof_stats(&all.known, sizeof all) == sizeof all.known);
  CHECK(all.of_a_later_release == (GC_word)-1 && all.known.gc_no == GC_get_gc_no());
  CHECK(all.known.heapsize_full == GC_get_heap_size() + GC_get_unmapped_bytes());
  CHECK(all.known.allocd_bytes_before_gc + all.known.bytes_allocd_since_gc == GC_get_total_bytes());
  CHECK(all.known.bytes_reclaimed_since_gc > 7 << 20 &&
        all.known.expl_freed_bytes_since_gc > 99999);
  CHECK(all.known.obtained_from_os_bytes >= 8 << 20);
  const size_t freed = GC_get_expl_freed_bytes_since_gc();
  GC_free(GC_malloc(40));
  CHECK(GC_get_expl_freed_bytes_since_gc() == freed + 48 && GC_get_size_map_at(40) == 48);
  CHECK(GC_get_size_map_at(-1) == (size_t)-1);
}

static int complaints;
static void complain_of_two(void* first, void* second) { (void)first, (void)second, ++complaints; }

static void pointer_checks(void) {
  char* block = GC_malloc(100);
  void* cursor = block;
  GC_same_obj_print_proc = complain_of_two;
  CHECK(GC_same_obj(block + 100, block) == block + 100 && GC_is_visible(block) == block);
  CHECK(GC_pre_incr(&cursor, 8) == block + 8 && GC_post_incr(&cursor, 8) == block + 8);
  CHECK(cursor == block + 16 && GC_is_valid_displacement(cursor) == cursor && complaints == 0);
  GC_debug_ptr_store_and_dirty(block, cursor);
  CHECK(*(void**)block == cursor);
  GC_same_obj(GC_malloc(100), block);
  GC_pre_incr(&cursor, 200);
  CHECK(complaints == 2);
}

const Case event_cases[] = {CASE(events),  CASE(calling_off),    CASE(heap_resizing),
                            CASE(profile), CASE(pointer_checks), {NULL, NULL}};
