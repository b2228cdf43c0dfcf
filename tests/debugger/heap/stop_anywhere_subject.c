/* A correct program that goes through every part of the collector while one block, the token, moves
   between every kind of holder. "steps" plays each scene once, "busy" plays them on several threads
   for ever, and "still" builds a heap and waits. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "auto_zone.h"
#include "tests/debugger/heap/stop_anywhere.h"
#include "tests/programs/stop_here.h"

typedef struct Pair {
  const void* class_word;
  struct Pair* first;
  struct Pair* second;
  long padding[61]; /* Few cells to a span keep the collector's loops short enough to step. */
} Pair;

enum { kShelfSlots = 96, kFiberWords = 32 };

volatile struct Scene scene;
void** shelf; /* Old, and all pointers. */
static void* root;
static const void* weak;
static char pair_class, owner;
static auto_zone_t* zone;
static auto_monitor_t* token_monitor;
static __thread unsigned seed = 1;

static void store(void* slot, const void* value) { auto_store(slot, value); }

static void* allocate(size_t size, auto_memory_type_t type) {
  void* block = auto_zone_allocate_object(zone, size, type, false, true);
  if (block == NULL) abort();
  return block;
}

static Pair* new_pair(Pair* first) {
  Pair* pair = allocate(sizeof(Pair), AUTO_OBJECT_SCANNED);
  pair->class_word = &pair_class;
  store(&pair->first, first);
  return pair;
}

static Pair* new_list(int length) {
  Pair* list = NULL;
  while (length-- > 0) list = new_pair(list);
  return list;
}

static void** any_slot(void) { return &shelf[1 + rand_r(&seed) % (kShelfSlots - 1)]; }

static void collect(auto_collection_mode_t mode) {
  auto_collect(zone, mode | AUTO_COLLECT_SYNCHRONOUS, NULL);
}

static void finalize(void* block) { (void)block; }

static void make_finalizable_garbage(void) {
  static auto_type_t type = {"Closing", finalize, 0, 0};
  void** closing = auto_zone_allocate_typed(zone, sizeof(Pair), 8, AUTO_OBJECT_ALL_POINTERS, &type);
  store(closing, new_list(2));
}

/* ---- The token. Between scenes it is in shelf[0]. ---- */

static void* take_token(void) {
  auto_monitor_enter(token_monitor);
  void* token = shelf[0];
  store(&shelf[0], NULL);
  return token;
}

static void return_token(void* token) {
  store(&shelf[0], token);
  auto_monitor_exit(token_monitor);
}

static void renew_token(void) {
  void* volatile old = take_token();
  void* token = allocate(kLiveBytes, AUTO_MEMORY_ALL_POINTERS);
  scene.hidden_live = hide(token);
  (void)old;
  /* For a while, the only pointer to the new token is in a thread-local block. */
  Pair* holder = new_pair(token);
  new_list(3);
  return_token(holder->first);
}

__attribute__((noinline)) static void renew_dead_block(void) {
  void* dead = allocate(kDeadBytes, AUTO_MEMORY_SCANNED);
  auto_zone_share(zone, dead);
  scene.hidden_dead = hide(dead);
}

/* ---- Scenes ---- */

static void allocation(void) { new_list(3); }

static void span_refill(void) {
  const size_t size = 8000 + rand_r(&seed) % 8000;
  for (int i = 0; i < 5; ++i) allocate(size, AUTO_MEMORY_UNSCANNED);
}

static void large_block(void) {
  void** block = auto_zone_allocate_object(zone, 33000, AUTO_MEMORY_ALL_POINTERS, true, true);
  store(&block[100], new_list(1));
  auto_zone_free(zone, block);
}

static void store_barrier(void) {
  auto_zone_set_write_barrier(zone, any_slot(), new_list(4));
  store(any_slot(), new_list(1));
}

static void copy_barrier(void) {
  void* values[3] = {new_list(2), NULL, new_list(1)};
  auto_zone_write_barrier_memmove(zone, &shelf[63], values, sizeof values);
}

static void swap_barrier(void) {
  void** slot = any_slot();
  auto_zone_atomicCompareAndSwapPtr(zone, *slot, new_list(2), slot, true);
}

static void root_barrier(void) {
  auto_zone_root_write_barrier(zone, &root, new_pair(take_token()));
  allocation();
  void* token = ((Pair*)root)->first;
  auto_zone_root_write_barrier(zone, &root, NULL);
  return_token(token);
}

static void retain_count(void) {
  auto_zone_retain(zone, take_token());
  allocation();
  void* token = unhide(scene.hidden_live);
  auto_zone_retain(zone, token);
  auto_zone_release(zone, token);
  auto_zone_release(zone, token);
  return_token(token);
}

static void association(void) {
  auto_zone_set_associative_ref(zone, shelf, &owner, new_pair(take_token()));
  allocation();
  void* token = ((Pair*)auto_zone_get_associative_ref(zone, shelf, &owner))->first;
  auto_zone_erase_associative_refs(zone, shelf);
  return_token(token);
}

static void weak_slot(void) {
  auto_assign_weak_reference(zone, new_list(2), &weak, NULL);
  store(any_slot(), auto_read_weak_reference(zone, (void**)&weak));
}

/* The token is in the first entry while the tables outgrow their arrays. */
static void table_growth(void) {
  enum { kEntries = 18 };
  void** slots = calloc(kEntries, sizeof(void*));
  void* token = take_token();
  auto_zone_add_root(zone, &slots[0], token);
  token = NULL;
  for (int i = 1; i < kEntries; ++i) auto_zone_add_root(zone, &slots[i], shelf);
  auto_zone_set_associative_ref(zone, &owner, &slots[0], slots[0]);
  for (int i = 0; i < kEntries; ++i) auto_zone_remove_root(zone, &slots[i]);
  for (int i = 1; i < kEntries; ++i) auto_zone_set_associative_ref(zone, &owner, &slots[i], shelf);
  token = auto_zone_get_associative_ref(zone, &owner, &slots[0]);
  auto_zone_erase_associative_refs(zone, &owner);
  return_token(token);
  free(slots);
}

static void logged_allocation(void) {
  auto_set_allocation_log(1);
  new_list(2);
  auto_set_allocation_log(0);
}

static void* brief_thread(void* unused) {
  auto_zone_register_thread(zone);
  renew_token();
  new_list(3);
  return unused;
}

static void run_on_new_thread(void* (*run)(void*), void* argument) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, run, argument) != 0) abort();
  pthread_join(thread, NULL);
}

static void thread_start_and_exit(void) { run_on_new_thread(brief_thread, NULL); }

static void local_collection(void) {
  void* volatile old = take_token();
  Pair* holder = new_pair(allocate(kLiveBytes, AUTO_MEMORY_ALL_POINTERS));
  scene.hidden_live = hide(holder->first);
  (void)old;
  new_list(5);
  make_finalizable_garbage();
  auto_zone_collect(zone, AUTO_ZONE_COLLECT_LOCAL_COLLECTION);
  return_token(holder->first);
}

/* Builds a ring of two local blocks in different spans. A pause makes them global one span at a
   time, so for a moment a global block points to a local one. */
static void* local_ring(void) {
  void** other = allocate(2 * sizeof(Pair), AUTO_MEMORY_ALL_POINTERS);
  store(other, new_pair((Pair*)other));
  return other;
}

static void collection(auto_collection_mode_t mode) {
  renew_token();
  store_barrier();
  make_finalizable_garbage();
  auto_assign_weak_reference(zone, new_list(1), &weak, NULL);
  void* volatile ring = local_ring();
  collect(mode);
  (void)ring;
}

static void generational_collection(void) { collection(AUTO_COLLECT_GENERATIONAL_COLLECTION); }
static void full_collection(void) { collection(AUTO_COLLECT_FULL_COLLECTION); }

static void note_finished(void* flag) { __atomic_store_n((int*)flag, 1, __ATOMIC_SEQ_CST); }

/* The collector's thread marks while this one moves the token about. */
static void concurrent_collection(void) {
  static int finished;
  __atomic_store_n(&finished, 0, __ATOMIC_SEQ_CST);
  auto_zone_collect_and_notify(zone, AUTO_ZONE_COLLECT_FULL_COLLECTION, note_finished, &finished);
  /* More rounds would add steps, and no new instructions. */
  for (int round = 0; round < 6; ++round) {
    renew_token();
    store_barrier();
    association();
    retain_count();
  }
  while (!__atomic_load_n(&finished, __ATOMIC_SEQ_CST)) usleep(50000);
}

static void* register_stack(void* stack) {
  auto_zone_register_thread(zone);
  auto_zone_register_stack(zone, stack, kFiberWords * sizeof(void*));
  return NULL;
}

/* Registering the first fiber stack makes every thread's local blocks global. That takes a pause
   which is not part of any collection. */
static void fiber_stack(void) {
  void** stack = calloc(kFiberWords, sizeof(void*));
  void* volatile ring = local_ring();
  run_on_new_thread(register_stack, stack);
  (void)ring;
  stack[kFiberWords / 2] = take_token();
  allocation();
  return_token(stack[kFiberWords / 2]);
  auto_zone_unregister_stack(zone, stack);
  free(stack);
}

#define SCENE(function) \
  { #function, function }
static const struct {
  const char* name;
  void (*play)(void);
} scenes[] = {SCENE(allocation),
              SCENE(renew_token),
              SCENE(span_refill),
              SCENE(large_block),
              SCENE(store_barrier),
              SCENE(copy_barrier),
              SCENE(swap_barrier),
              SCENE(root_barrier),
              SCENE(retain_count),
              SCENE(association),
              SCENE(weak_slot),
              SCENE(table_growth),
              SCENE(logged_allocation),
              SCENE(local_collection),
              SCENE(thread_start_and_exit),
              SCENE(generational_collection),
              SCENE(full_collection),
              SCENE(concurrent_collection),
              SCENE(fiber_stack)};
enum {
  kSceneCount = sizeof scenes / sizeof scenes[0],
  kRepeatableSceneCount = kSceneCount - 2, /* These can be played on several threads at once. */
  kCheapSceneCount = kSceneCount - 5,
};

static void announce(const char* name) {
  strcpy((char*)scene.name, name);
  raise(SIGUSR1);
}

static void* be_busy(void* number) {
  seed = (unsigned)(uintptr_t)number;
  auto_zone_register_thread(zone);
  for (;;) {
    const unsigned dice = (unsigned)rand_r(&seed);
    scenes[dice / 64 % (dice % 64 == 0 ? kRepeatableSceneCount : kCheapSceneCount)].play();
  }
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const uint32_t flags = strcmp(argv[2], "barriered") == 0 ? 0 : AUTO_ZONE_PLAIN_STORES;
  const int is_tracked = strcmp(argv[2], "tracked") == 0;
  seed = (unsigned)atoi(argv[3]);
  zone = auto_zone_create_with_flags(argv[2], flags);
  token_monitor = auto_monitor_create("token");
  auto_zone_register_class(zone, &pair_class, "Pair",
                           (const unsigned char*)"\x12\xf0\xf0\xf0\xf0\x10", NULL);
  auto_zone_add_root(zone, &shelf, allocate(kShelfSlots * sizeof(void*), AUTO_MEMORY_ALL_POINTERS));
  renew_token();
  for (int i = 0; i < 8; ++i) store_barrier();
  collect(AUTO_COLLECT_FULL_COLLECTION);

  if (strcmp(argv[1], "steps") == 0) {
    for (int i = 0; i < kSceneCount; ++i) {
      /* A plain zone has one kind of collection, and tracking pages changes nothing else. */
      const int is_collection = strstr(scenes[i].name, "collection") != NULL;
      if (flags != 0 && (is_collection || is_tracked) &&
          scenes[i].play != (is_tracked ? concurrent_collection : full_collection))
        continue;
      renew_dead_block();
      scrub_stack();
      announce(scenes[i].name);
      scenes[i].play();
      announce("");
    }
    announce("end");
  }
  const int is_busy = strcmp(argv[1], "busy") == 0;
  for (uintptr_t number = 1; is_busy && number <= 3; ++number) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, be_busy, (void*)(seed * 4 + number)) != 0) abort();
  }
  if (!is_busy) {
    logged_allocation();
    weak_slot();
    auto_zone_set_associative_ref(zone, shelf, &owner, new_list(1));
  }
  renew_dead_block();
  scrub_stack();
  announce("ready");
  for (;;) {
    usleep(200);
    renew_dead_block();
    scrub_stack();
  }
}
