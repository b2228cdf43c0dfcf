/* Builds a seeded random heap on stock Boehm GC, out of every kind of object and root, and stops.
   It then collects. The library's own answers go to a file:
     "allocated ADDRESS SIZE" and "figure NAME VALUE" before the first stop;
     "kept ADDRESS" for what the collection reached from the roots, before the second.
   Usage: random_heap FILE SEED [no-interior] [no-static-roots] */
#define _GNU_SOURCE
#define GC_THREADS
#include <dlfcn.h>
#include <gc.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#include "tests/programs/stop_here.h"

#define NOINLINE __attribute__((noinline))
enum { kMostObjects = 6000, kThreads = 3, kSlots = 12, kDisplacement = 24 };

/* In malloc memory, which the collector does not scan. */
static struct Object {
  uintptr_t hidden;
  size_t words; /* How many may be overwritten, from `first_word` on. */
  size_t first_word;
  int kept;
} * objects;
static int object_count;
static unsigned seed;
static FILE* report;

static void* volatile global_slots[kSlots];
static void* volatile excluded_slots[kSlots];
static void** added_slots;
static void** removed_slots;
static void** links;

static GC_descr short_layout, long_layout;
static int bitmap_kind, in_object_kind, in_type_kind;
static const GC_word kTypeWithLayout[2] = {0, (GC_word)5 << 60 | GC_DS_BITMAP};

static unsigned pick(unsigned bound) { return (unsigned)rand_r(&seed) % bound; }

static void make_kinds(void) {
  GC_word bitmap[4] = {0x2d, 0x8000000000000421, 0x11, 0};
  short_layout = GC_make_descriptor(bitmap, 6);
  long_layout = GC_make_descriptor(bitmap, 136);
  bitmap_kind = GC_new_kind(GC_new_free_list(), (GC_word)0xb << 60 | GC_DS_BITMAP, 0, 1);
  in_object_kind = GC_new_kind(GC_new_free_list(), 8 | GC_DS_PER_OBJECT, 0, 1);
  in_type_kind = GC_new_kind(GC_new_free_list(),
                             (GC_word)(-8 - GC_INDIR_PER_OBJ_BIAS) | GC_DS_PER_OBJECT, 0, 1);
}

static void allocate_one(void) {
  size_t words = 1 + pick(pick(8) == 0 ? 100 : 8), first_word = 0;
  GC_word* object;
  switch (pick(40)) {
    case 0:
    case 1:
    case 2:
      object = memset(GC_malloc_atomic(words * 8), 0, words * 8);
      break;
    case 3:
      object = pick(8) == 0 ? GC_malloc_uncollectable(words * 8) : GC_malloc(words * 8);
      break;
    case 4:
      object = memset(GC_malloc_atomic_uncollectable(words * 8), 0, words * 8);
      break;
    case 5:
      object = GC_malloc((words = 260 + pick(1500)) * 8);
      break;
    case 6:
      object = GC_malloc_ignore_off_page((words = 600 + pick(900)) * 8);
      break;
    case 7:
    case 8:
      object = GC_malloc_explicitly_typed((words = 6) * 8, short_layout);
      break;
    case 9:
      object = GC_malloc_explicitly_typed((words = 136) * 8, long_layout);
      break;
    case 10:
      object = GC_calloc_explicitly_typed((words = 6 * (2 + pick(90))) / 6, 48, short_layout);
      break;
    case 11:
      object = GC_generic_malloc((words = 4) * 8, bitmap_kind);
      break;
    case 12:
      object = GC_generic_malloc(8 * 8, in_object_kind);
      object[1] = 5 * 8 | GC_DS_LENGTH;
      words = 6, first_word = 2;
      break;
    case 13:
      object = GC_generic_malloc(5 * 8, in_type_kind);
      object[0] = (GC_word)kTypeWithLayout;
      words = 4, first_word = 1;
      break;
    default:
      object = GC_malloc(words * 8);
  }
  objects[object_count++] = (struct Object){hide(object), words, first_word, 0};
}

/* Returns a pointer to an object's base, to a registered displacement, or anywhere inside it. */
static void* some_pointer(void) {
  const struct Object* object = &objects[pick(object_count)];
  const size_t bytes = object->words * 8;
  const unsigned how = pick(8);
  const size_t offset = how == 0                            ? pick(bytes)
                        : how == 1 && bytes > kDisplacement ? kDisplacement
                                                            : 0;
  return (char*)unhide(object->hidden) + offset;
}

static void finalize(void* object, void* data) { (void)object, (void)data; }

static NOINLINE void grow(int count) {
  for (int i = 0; i < count; ++i) allocate_one();
  for (int i = 0; i < 2 * count; ++i) {
    const struct Object* from = &objects[pick(object_count)];
    ((void**)unhide(from->hidden))[from->first_word + pick(from->words)] = some_pointer();
  }
  void* freed[40];
  for (int i = 0; i < 40; ++i) freed[i] = (i % 2 ? GC_malloc : GC_malloc_uncollectable)(8 + i * 20);
  for (int i = 0; i < 40; ++i) GC_free(freed[i]);
}

static NOINLINE void set_roots(void) {
  for (int i = 0; i < kSlots; ++i) {
    global_slots[i] = some_pointer();
    excluded_slots[i] = some_pointer();
    added_slots[i] = some_pointer();
    removed_slots[i] = some_pointer();
  }
}

static NOINLINE void add_finalizers_and_links(void) {
  for (int i = 0; i < kSlots; ++i) {
    GC_register_finalizer_no_order(GC_base(some_pointer()), finalize, some_pointer(), NULL, NULL);
    links[i] = GC_base(some_pointer());
    GC_general_register_disappearing_link(&links[i], links[i]);
  }
}

/* Right after a collection, the marks say which objects are left. */
static NOINLINE void forget_the_dead(void) {
  int left = 0;
  for (int i = 0; i < object_count; ++i) {
    void* object = unhide(objects[i].hidden);
    if (GC_base(object) == object && GC_is_marked(object)) objects[left++] = objects[i];
  }
  object_count = left;
}

static sem_t thread_is_ready;
static int never_written[2];

static void* wait_for_ever(void* unused) {
  char byte;
  scrub_stack();
  sem_post(&thread_is_ready);
  for (;;) (void)!read(never_written[0], &byte, 1);
  return unused;
}

static NOINLINE void fill(void* volatile* slots) {
  for (int i = 0; i < 4; ++i) slots[i] = some_pointer();
}

/* This runs inside GC_do_blocking, so its frame is not scanned. */
static void* blocked(void* unused) {
  void* volatile slots[4];
  fill(slots);
  wait_for_ever(unused);
  return slots[0];
}

static void* run_thread(void* index) {
  void* volatile slots[4];
  grow(150);
  fill(slots);
  scrub_stack();
  if (index == NULL) GC_do_blocking(blocked, NULL);
  wait_for_ever(NULL);
  return slots[0];
}

static NOINLINE void report_allocated(void) {
  for (int i = 0; i < object_count; ++i) {
    const void* object = unhide(objects[i].hidden);
    fprintf(report, "allocated %p %zu\n", object, GC_size(object));
  }
  for (int i = 0; i < kSlots; ++i) {
    if (links[i] != NULL) fprintf(report, "link %p %p\n", (void*)&links[i], links[i]);
  }
  fprintf(report, "figure heap_bytes %zu\n", GC_get_heap_size());
  fprintf(report, "figure free_page_bytes %zu\n", GC_get_free_bytes());
  fprintf(report, "figure allocated_bytes %zu\n", GC_get_total_bytes());
  fprintf(report, "figure full_collections %zu\n", (size_t)GC_get_gc_no());
  fflush(report);
}

/* When marking ends, and before finalizers revive anything, the marks are the reachable set. */
static void note_marks(GC_EventType event) {
  if (event != GC_EVENT_MARK_END) return;
  for (int i = 0; i < object_count; ++i) objects[i].kept = GC_is_marked(unhide(objects[i].hidden));
}

/* The library saves its registers in a buffer that it does not clear, and then scans it. Addresses
   left there by its own earlier work would keep blocks that were garbage at the stop. */
static int (*real_getcontext)(ucontext_t*);

int getcontext(ucontext_t* context) {
  return real_getcontext(memset(context, 0, offsetof(ucontext_t, __ssp)));
}

static int has_word(int argc, char** argv, const char* word) {
  for (int i = 3; i < argc; ++i) {
    if (strcmp(argv[i], word) == 0) return 1;
  }
  return 0;
}

static NOINLINE void set_up(int argc, char** argv) {
  real_getcontext = (int (*)(ucontext_t*))dlsym(RTLD_NEXT, "getcontext");
  report = fopen(argv[1], "w");
  seed = atoi(argv[2]);
  GC_set_all_interior_pointers(!has_word(argc, argv, "no-interior"));
  GC_set_no_dls(has_word(argc, argv, "no-static-roots"));
  GC_set_finalize_on_demand(1);
  GC_INIT();
  GC_disable();
  GC_register_displacement(kDisplacement);
  make_kinds();
  objects = calloc(kMostObjects, sizeof *objects);
  added_slots = calloc(kSlots, sizeof(void*));
  links = calloc(kSlots, sizeof(void*));
  removed_slots = calloc(kSlots, sizeof(void*));
  GC_add_roots(added_slots, added_slots + kSlots);
  GC_add_roots(removed_slots, removed_slots + kSlots);
  GC_remove_roots(removed_slots, removed_slots + kSlots);
  GC_exclude_static_roots((void*)excluded_slots, (void*)(excluded_slots + kSlots));
  sem_init(&thread_is_ready, 0, 0);
  if (report == NULL || pipe(never_written) != 0) abort();
}

static NOINLINE void start_threads(void) {
  for (uintptr_t i = 0; i < kThreads; ++i) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_thread, (void*)i) != 0) abort();
    while (sem_wait(&thread_is_ready) != 0) continue;
  }
}

int main(int argc, char** argv) {
  set_up(argc, argv);
  grow(3000);
  set_roots();
  add_finalizers_and_links();
  scrub_stack();
  GC_enable();
  GC_gcollect();
  GC_disable();
  forget_the_dead();

  /* We allocate so few objects that many pages stay unswept. */
  grow(500);
  start_threads();
  set_roots();
  void* volatile slots[4];
  fill(slots);
  GC_set_on_collection_event(note_marks);
  report_allocated();
  GC_enable();
  scrub_stack();
  stop_here();

  GC_gcollect();
  for (int i = 0; i < object_count; ++i) {
    if (objects[i].kept) fprintf(report, "kept %p\n", unhide(objects[i].hidden));
  }
  fflush(report);
  stop_here();
  return slots[0] == NULL;
}
