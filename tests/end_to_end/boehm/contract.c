/* What a program may rely on from Boehm GC. It is linked to the stock library, and run on both that
   and the drop-in, so each expectation is known to be the real library's.
   Usage: contract CASE; with no case, lists them. */
#define _GNU_SOURCE
#define GC_THREADS
#include <errno.h>
#include <gc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/programs/stop_here.h"

#define NOINLINE __attribute__((noinline))
#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

static void fail(int line, const char* condition) {
  fprintf(stderr, "line %d: %s\n", line, condition);
  _exit(1);
}

static NOINLINE void collect_from_clean_stack(void) { GC_gcollect(); }

static void collect(void) {
  scrub_stack();
  collect_from_clean_stack();
}

static NOINLINE void churn(size_t bytes) {
  for (size_t done = 0; done < bytes; done += 64) memset(GC_malloc(48), 0x5a, 48);
}

/* A watched object's slot in malloc memory is cleared when it dies. */
static GC_word* watched;

static NOINLINE void* watch(int index, void* object) {
  if (watched == NULL) watched = calloc(16, sizeof *watched);
  watched[index] = hide(object);
  CHECK(GC_general_register_disappearing_link((void**)&watched[index], object) == GC_SUCCESS);
  return object;
}

static int is_alive(int index) { return watched[index] != 0; }

static NOINLINE void store_watched(void* volatile* slot, int index, size_t bytes, size_t offset) {
  *slot = (char*)watch(index, GC_malloc(bytes)) + offset;
}

static int is_zero(const void* memory, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) {
    if (((const char*)memory)[i] != 0) return 0;
  }
  return 1;
}

static void* volatile g_slots[4];

/* No case but those that say so calls GC_init: any call may be the first. */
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
  CHECK(GC_base(&watched) == NULL && GC_base(NULL) == NULL && !GC_is_heap_ptr(&watched));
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

static char finalized[16];

/* Notes the object's letter, and checks that what it points to is intact. */
static void note(void* object, void* letter) {
  const long* child = ((long**)object)[1];
  CHECK(child[1] == 12345);
  finalized[strlen(finalized)] = *(char*)letter;
}

typedef void Register(void*, GC_finalization_proc, void*, GC_finalization_proc*, void**);

static void** make_finalizable(Register* how, const char* letter, void* next) {
  void** object = GC_malloc(16);
  long* child = GC_malloc_atomic(16);
  child[1] = 12345;
  object[0] = next;
  object[1] = child;
  how(object, note, GC_strdup(letter), NULL, NULL);
  return object;
}

static NOINLINE void make_chain(Register* how) {
  make_finalizable(how, "a", make_finalizable(how, "b", make_finalizable(how, "c", NULL)));
}

static NOINLINE void make_ring(Register* how, int length) {
  void** last = make_finalizable(how, "r", NULL);
  last[0] = length == 1 ? last : make_finalizable(how, "r", last);
}

static int finalizes(const char* letters) {
  memset(finalized, 0, sizeof finalized);
  collect();
  return strcmp(finalized, letters) == 0;
}

static void ordered_finalizers(void) {
  GC_set_warn_proc(GC_ignore_warn_proc);
  make_chain(GC_register_finalizer);
  CHECK(finalizes("a") && finalizes("b") && finalizes("c") && finalizes(""));
  make_chain(GC_register_finalizer_ignore_self);
  CHECK(finalizes("a") && finalizes("b") && finalizes("c"));
  make_ring(GC_register_finalizer_ignore_self, 1);
  CHECK(finalizes("r"));
  make_ring(GC_register_finalizer, 1);
  make_ring(GC_register_finalizer_ignore_self, 2);
  CHECK(finalizes("") && finalizes(""));
}

static NOINLINE void replace_and_remove(void) {
  GC_finalization_proc old = note;
  void* old_data = &old;
  void* object = GC_malloc(16);
  GC_register_finalizer_no_order(object, note, "x", &old, &old_data);
  CHECK(old == NULL && old_data == NULL);
  GC_register_finalizer_no_order(object, NULL, NULL, &old, &old_data);
  CHECK(old == note && *(char*)old_data == 'x');
}

static void revive(void* object, void* unused) {
  (void)unused;
  CHECK(!is_alive(0)); /* Links go before revival. */
  g_slots[0] = object;
}

static NOINLINE void make_revivable(void) {
  void* object = watch(0, GC_strdup("revived"));
  GC_register_finalizer_no_order(object, revive, NULL, NULL, NULL);
}

static void unordered_finalizers(void) {
  make_ring(GC_register_finalizer_no_order, 2);
  replace_and_remove();
  CHECK(finalizes("rr") && finalizes(""));
  make_revivable();
  collect();
  churn(4 << 20);
  collect();
  CHECK(g_slots[0] != NULL && strcmp(g_slots[0], "revived") == 0);

  make_ring(GC_register_finalizer_no_order, 1);
  scrub_stack();
  for (int i = 0; i < 256 && finalized[0] == 0; ++i) churn(1 << 20);
  CHECK(strcmp(finalized, "r") == 0); /* From an allocation. */
}

static int notices;
static void notice(void) { ++notices; }

static void finalizers_on_demand(void) {
  GC_set_finalize_on_demand(1);
  GC_set_finalizer_notifier(notice);
  make_chain(GC_register_finalizer_no_order);
  CHECK(!GC_should_invoke_finalizers() && finalizes("") && notices == 1);
  churn(4 << 20);
  CHECK(finalizes("") && GC_should_invoke_finalizers());
  CHECK(GC_invoke_finalizers() == 3 && strlen(finalized) == 3 && !GC_should_invoke_finalizers());
}

static NOINLINE void make_links(void** links) {
  for (int i = 0; i < 3; ++i) {
    links[i] = GC_malloc(16);
    CHECK(GC_general_register_disappearing_link(&links[i], links[i]) == GC_SUCCESS);
  }
  CHECK(GC_general_register_disappearing_link(&links[0], links[0]) == GC_DUPLICATE);
  CHECK(GC_unregister_disappearing_link(&links[1]) && !GC_unregister_disappearing_link(&links[1]));
  g_slots[2] = links[2];
}

static NOINLINE void make_dying_holders(void) {
  g_slots[1] = GC_malloc(16);
  for (int i = 0; i < 1000; ++i)
    GC_general_register_disappearing_link(GC_malloc_atomic(8), g_slots[1]);
}

static void* read_link(void* link) { return *(void**)link; }

static void links(void) {
  void** slots = g_slots[0] = GC_malloc_atomic(4 * sizeof(void*));
  make_links(slots);
  make_dying_holders();
  collect();
  CHECK(slots[0] == NULL && slots[1] != NULL && slots[2] != NULL);
  CHECK(GC_call_with_alloc_lock(read_link, &slots[2]) == g_slots[2]);

  /* A dead holder's link must not clear whatever is put in its place. */
  long** fresh = GC_malloc(4000 * sizeof *fresh);
  for (int i = 0; i < 4000; ++i) *(fresh[i] = GC_malloc_atomic(8)) = 1;
  g_slots[1] = NULL;
  collect();
  for (int i = 0; i < 4000; ++i) CHECK(*fresh[i] == 1);
}

static void* build_list(void* text) {
  void** list = NULL;
  for (int i = 0; i < 20000; ++i) {
    void** node = GC_malloc(16);
    node[0] = list;
    list = node;
    churn(256);
  }
  int length = 0;
  for (; list != NULL; list = list[0]) ++length;
  CHECK(length == 20000 && strcmp(text, "argument") == 0 && GC_thread_is_registered());
  return GC_strdup("result");
}

static void* block_signals(void* text) {
  sigset_t all;
  sigfillset(&all);
  CHECK(pthread_sigmask(SIG_BLOCK, &all, NULL) == 0);
  build_list(text);
  pthread_exit("result");
}

static NOINLINE pthread_t start(void* (*run)(void*)) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, run, GC_strdup("argument")) == 0);
  return thread;
}

static void threads(void) {
  GC_INIT();
  pthread_t started[] = {start(build_list), start(block_signals), start(build_list)};
  CHECK(pthread_detach(start(build_list)) == 0);
  for (int i = 0; i < 3; ++i) {
    for (int round = 0; round < 3; ++round) collect();
    void* result = NULL;
    CHECK(pthread_join(started[i], &result) == 0 && strcmp(result, "result") == 0);
  }
  CHECK(dlopen("libm.so.6", RTLD_NOW) != NULL);
}

static sem_t returned;

static void* return_watched(void* unused) {
  (void)unused;
  void* result = watch(0, GC_malloc(16));
  sem_post(&returned);
  return result;
}

static void thread_results(void) {
  GC_INIT();
  sem_init(&returned, 0, 0);
  const pthread_t thread = start(return_watched);
  while (sem_wait(&returned) != 0) continue;
  for (int round = 0; round < 20; ++round) usleep(1000), collect();
  CHECK(is_alive(0) && pthread_join(thread, NULL) == 0);
  collect();
  CHECK(!is_alive(0));
}

#undef pthread_create
#undef pthread_join

static void* register_itself(void* unused) {
  struct GC_stack_base base;
  CHECK(!GC_thread_is_registered() && GC_get_stack_base(&base) == GC_SUCCESS);
  CHECK((void*)&base < base.mem_base && (char*)base.mem_base - (char*)&base < 1 << 20);
  CHECK(GC_register_my_thread(&base) == GC_SUCCESS);
  CHECK(GC_register_my_thread(&base) == GC_DUPLICATE);
  build_list("argument");
  CHECK(GC_unregister_my_thread() == GC_SUCCESS && !GC_thread_is_registered());
  return unused;
}

static void foreign_threads(void) {
  GC_INIT();
  GC_allow_register_threads();
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, register_itself, NULL) == 0);
  churn(16 << 20);
  CHECK(pthread_join(thread, NULL) == 0);
}

static void forking(void) {
  GC_set_handle_fork(1);
  GC_INIT();
  const pid_t child = fork();
  build_list("argument");
  if (child == 0) _exit(0);
  int status = -1;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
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

static void count_warning(char* format, GC_word argument) {
  (void)format, (void)argument, ++notices;
}

static void out_of_memory(void) {
  setenv("GC_MAXIMUM_HEAP_SIZE", "16384k", 1);
  GC_set_warn_proc(count_warning);
  GC_set_oom_fn(refuse);
  CHECK(GC_get_warn_proc() == count_warning && GC_get_oom_fn() == refuse);
  const size_t bytes = fill_heap();
  CHECK(bytes > 8 << 20 && bytes <= 16 << 20 && refused_bytes >= 1000 && notices > 0);
  collect();
  churn(32 << 20);
  volatile size_t most = (size_t)-1;
  CHECK(GC_malloc(most) == NULL && GC_malloc_atomic(most - 8) == NULL && refused_bytes > 1 << 30);
  char* text = GC_strdup("intact");
  CHECK(GC_realloc(text, most) == NULL && strcmp(text, "intact") == 0);
}

#define CASE(name) \
  { #name, name }

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } kCases[] = {CASE(allocation),
                CASE(scanning),
                CASE(reallocation),
                CASE(batches),
                CASE(roots),
                CASE(variables),
                CASE(ordered_finalizers),
                CASE(unordered_finalizers),
                CASE(finalizers_on_demand),
                CASE(links),
                CASE(threads),
                CASE(thread_results),
                CASE(foreign_threads),
                CASE(forking),
                CASE(statistics),
                CASE(expand_heap),
                CASE(initial_heap_size),
                CASE(out_of_memory)};
  for (size_t i = 0; i < sizeof kCases / sizeof *kCases; ++i) {
    if (argc < 2) puts(kCases[i].name);
    if (argc < 2 || strcmp(argv[1], kCases[i].name) != 0) continue;
    kCases[i].run();
    puts("passed");
  }
  return 0;
}
