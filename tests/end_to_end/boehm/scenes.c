/* Small heaps on Boehm GC whose right answers are known. Usage: scenes SCENE */
#define _GNU_SOURCE
#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <dlfcn.h>
#include <elf.h>
#include <gc.h>
#include <gc/gc_disclaim.h>
#include <gc/gc_mark.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "tests/programs/stop_here.h"

#define NOINLINE __attribute__((noinline))

struct session {
  char user[24];
  struct session* next;
};

struct server {
  long port;
  struct session* sessions;
};

struct server* g_server;
void* volatile g_keep;
static void** outside; /* Malloc memory. */

static void* told(const char* name, void* object) {
  tell(name, object);
  return object;
}

static void ignore(void* object, void* data) { (void)object, (void)data; }

static NOINLINE void add_sessions(int count) {
  for (int i = 0; i < count; ++i) {
    struct session* session = GC_NEW(struct session);
    session->next = g_server->sessions;
    g_server->sessions = session;
    if (i == 0) tell("oldest", session);
  }
}

static NOINLINE void make_server(void) {
  g_server = told("server", GC_NEW(struct server));
  add_sessions(50);
}

static NOINLINE void make_finalizable(void) {
  GC_register_finalizer(told("queued", GC_MALLOC(32)), ignore, NULL, NULL, NULL);
}

static GC_ToggleRefStatus stay_strong(void* object) {
  (void)object;
  return GC_TOGGLE_REF_STRONG;
}

static NOINLINE void make_every_root(void) {
  void** pinned = told("uncollectable", GC_MALLOC_UNCOLLECTABLE(16));
  pinned[0] = told("behind_uncollectable", GC_MALLOC(16));
  g_keep = told("finalizable", GC_MALLOC(16));
  GC_register_finalizer(g_keep, ignore, told("finalizer_data", GC_MALLOC(16)), NULL, NULL);
  void** weak_holder = pinned[1] = told("weak_holder", GC_MALLOC_ATOMIC(16));
  weak_holder[0] = NULL;
  weak_holder[1] = told("weakly_held", GC_MALLOC(16));
  GC_general_register_disappearing_link(&weak_holder[1], weak_holder[1]);
  GC_set_toggleref_func(stay_strong);
  GC_toggleref_add(told("toggled", GC_MALLOC(16)), 1);
  static const struct GC_finalizer_closure kClosure = {ignore, NULL};
  GC_init_finalized_malloc();
  *(void* volatile*)GC_finalized_malloc(16, &kClosure) = told("behind_disclaim", GC_MALLOC(16));
  outside[0] = told("only_in_malloc", GC_MALLOC(16));
  GC_FREE(told("freed", GC_MALLOC(720)));
}

static NOINLINE void make_garbage(void) { tell("garbage", GC_MALLOC(16)); }

static void every_root(void) {
  GC_set_finalize_on_demand(1);
  make_finalizable();
  scrub_stack();
  GC_gcollect();
  GC_disable();
  make_every_root();
}

static GC_push_other_roots_proc library_roots;

void push_outside(void) {
  GC_push_all(outside, outside + 1);
  library_roots();
}

static NOINLINE void root_callback(void) {
  outside[0] = told("hidden", GC_MALLOC(16));
  library_roots = GC_get_push_other_roots();
  GC_set_push_other_roots(push_outside);
}

/* A root from code leads to a ring, in the middle of which hang 100 buffers. */
static NOINLINE void make_fiber(void) {
  enum { kRing = 5, kBuffers = 100 };
  void** first = GC_MALLOC(40);
  void** last = first;
  for (int i = 1; i < kRing; ++i) last = last[0] = GC_MALLOC(40);
  last[0] = first;
  void** buffers = last[1] = GC_MALLOC(kBuffers * sizeof *buffers);
  for (int i = 0; i < kBuffers; ++i) buffers[i] = GC_MALLOC_ATOMIC(9999);
  tell("buffer", buffers[7]);
  void** fiber = outside[0] = told("fiber", GC_MALLOC(100));
  fiber[0] = ((void**)first[0])[0];
}

static void survivors(void) {
  root_callback();
  make_fiber();
  scrub_stack();
  GC_gcollect();
}

/* With no roots from code, a marked block that nothing reaches has died since it was marked. */
static NOINLINE void died_since(void) {
  g_keep = told("died", GC_MALLOC(5000));
  GC_gcollect();
  g_keep = NULL;
}

static void* forget_to_unregister(void* unused) {
  struct GC_stack_base base;
  if (GC_get_stack_base(&base) != GC_SUCCESS || GC_register_my_thread(&base) != GC_SUCCESS) abort();
  return unused;
}

static void exited_thread(void) {
  GC_disable(); /* A collection would wait for the thread for ever. */
  GC_allow_register_threads();
  pthread_t thread;
  if (pthread_create(&thread, NULL, forget_to_unregister, NULL) != 0) abort();
  pthread_join(thread, NULL);
  tell("pthread", (void*)thread);
}

/* The time limit keeps the library from stopping halfway through a collection. */
static void incremental(void) {
  GC_set_manual_vdb_allowed(1);
  GC_set_time_limit(GC_TIME_UNLIMITED);
  GC_enable_incremental();
  if (!GC_is_incremental_mode()) abort();
  GC_gcollect();
  tell("collections", (void*)GC_get_gc_no());
}

static int stop_while_marking;

struct GC_ms_entry* mark_outside(GC_word* object, struct GC_ms_entry* top,
                                 struct GC_ms_entry* limit, GC_word argument) {
  (void)argument;
  if (stop_while_marking) stop_here();
  return GC_MARK_AND_PUSH(outside[0], top, limit, (void**)object);
}

static NOINLINE void mark_procedure(void) {
  outside[0] = told("hidden", GC_MALLOC(16));
  const GC_word descriptor = GC_MAKE_PROC(GC_new_proc(mark_outside), 0);
  g_keep = GC_generic_malloc(16, GC_new_kind(GC_new_free_list(), descriptor, 0, 1));
}

static void mid_collection(void) {
  mark_procedure();
  GC_gcollect();
  stop_while_marking = 1;
  GC_gcollect();
}

static NOINLINE void written_after_free(void) {
  void** freed = GC_MALLOC(720);
  GC_FREE(freed);
  freed[0] = freed;
}

static void wrong_heap_size(void) { *(GC_word*)dlsym(RTLD_DEFAULT, "GC_arrays") += 4096; }

/* Corrupts libgc's count of root ranges. To find the count, we add a root and look for the number
   in libgc's state that has gone up by one. */
static void too_many_roots(void) {
  unsigned* numbers = dlsym(RTLD_DEFAULT, "GC_arrays");
  Dl_info module;
  Elf64_Sym* symbol = NULL;
  if (dladdr1(numbers, &module, (void**)&symbol, RTLD_DL_SYMENT) == 0) abort();
  const unsigned* before = memcpy(malloc(symbol->st_size), numbers, symbol->st_size);
  GC_add_roots((void*)before, (void*)(before + 16));
  for (size_t i = 0; i < symbol->st_size / sizeof *numbers; ++i) {
    if (numbers[i] == before[i] + 1) numbers[i] = 8193;
  }
}

static NOINLINE uintptr_t make_hidden(void) { return hide(told("in_register", GC_MALLOC(16))); }

/* The two stops show growth. At the first, one block is held by r13 alone. */
static void leak(void) {
  const uintptr_t hidden = make_hidden();
  make_garbage();
  scrub_stack();
  register void* held __asm__("r13") = unhide(hidden);
  __asm__ volatile("" : "+r"(held));
  stop_here();
  __asm__ volatile("" : "+r"(held));
  add_sessions(200);
}

static void* churn(void* unused) {
  for (size_t i = 0;; ++i) {
    void** block = GC_MALLOC(i % 1000 == 0 ? i % 50000 : i % 500 + 8);
    if (i % 50 == 0) GC_register_finalizer_no_order(block, ignore, NULL, NULL, NULL);
    if (i % 70 == 0) GC_general_register_disappearing_link(GC_MALLOC_ATOMIC(8), block);
    if (i % 30 == 1) GC_FREE(GC_MALLOC_UNCOLLECTABLE(i % 3000));
  }
  return unused;
}

/* Runs for ever, and lets any process attach. */
static void busy(void) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  pthread_t thread;
  if (GC_pthread_create(&thread, NULL, churn, NULL) != 0) abort();
  tell("ready", NULL);
  churn(NULL);
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*build)(void);
  } kScenes[] = {{"leak", leak},
                 {"busy", busy},
                 {"every-root", every_root},
                 {"root-callback", root_callback},
                 {"survivors", survivors},
                 {"died-since", died_since},
                 {"exited-thread", exited_thread},
                 {"incremental", incremental},
                 {"mark-procedure", mark_procedure},
                 {"mid-collection", mid_collection},
                 {"too-many-roots", too_many_roots},
                 {"written-after-free", written_after_free},
                 {"wrong-heap-size", wrong_heap_size}};
  if (argc != 2) return 2;
  if (strcmp(argv[1], "not-started") == 0) stop_here();
  GC_INIT();
  outside = calloc(1, sizeof *outside);
  make_server();
  for (size_t i = 0; i < sizeof kScenes / sizeof *kScenes; ++i) {
    if (strcmp(argv[1], kScenes[i].name) == 0) kScenes[i].build();
  }
  make_garbage();
  scrub_stack();
  stop_here();
  return 0;
}
