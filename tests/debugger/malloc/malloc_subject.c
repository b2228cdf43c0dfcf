// Uses malloc at random from several threads, publishes exactly which chunks are in use, writes a
// byte to say so, and waits to be inspected.
//
//   malloc_subject SEED THREADS STEPS [HABIT...]
#define _GNU_SOURCE
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { kMostThreads = 8, kSlots = 2048, kPage = 4096 };

struct extent {
  char* begin;
  char* end;
};

// A row for each thread. An unused slot is null. The first slot is kept for what glibc allocates.
struct extent g_live[kMostThreads][kSlots];

static uint64_t g_seed;
static long g_steps;
static int g_thread_count;
static char** g_habits;
static pthread_barrier_t g_barrier;

static int has_habit(const char* name) {
  for (char** habit = g_habits; *habit != NULL; ++habit) {
    if (strcmp(*habit, name) == 0) return 1;
  }
  return 0;
}

static uint64_t below(uint64_t* state, uint64_t limit) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (*state >> 33) % limit;
}

static void publish(struct extent* slot, char* chunk) {
  *slot = (struct extent){chunk, chunk == NULL ? NULL : chunk + malloc_usable_size(chunk)};
}

static size_t pick_size(uint64_t* random) {
  const uint64_t kind = below(random, 200);
  if (kind < 2) return 140000 + below(random, 300000);  // Mapped.
  if (kind < 6) return kind % 2 ? 640 : 760;            // The sizes of a thread's cache.
  if (kind < 16) return 1 + below(random, 20000);
  return 1 + below(random, kind < 80 ? 1100 : 130);
}

static void take_step(struct extent* slot, uint64_t* random) {
  const uint64_t choice = below(random, 8);
  const size_t size = pick_size(random);
  if (slot->begin != NULL && choice < 6) {
    free(slot->begin);
    publish(slot, NULL);
  } else if (slot->begin != NULL) {
    publish(slot, realloc(slot->begin, size));
  } else if (choice < (size > 100000 ? 4 : 1)) {
    publish(slot, memalign((size_t)32 << below(random, size > 100000 ? 14 : 6), size));
  } else {
    publish(slot, choice == 7 ? calloc(1, size) : malloc(size));
    if (choice < 6) memset(slot->begin, (int)below(random, 256), size < 512 ? size : 512);
  }
}

static void* map(void* address, size_t bytes, int flags) {
  return mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

// Other memory that comes to lie between malloc's.
static void intrude(long step, uint64_t* random) {
  memset(map(NULL, (1 + below(random, 20)) * kPage, 0), 0x21, kPage);
  if (has_habit("sbrk")) {
    const size_t bytes = 1 + below(random, 9000);
    memset(sbrk((intptr_t)bytes), 0x21, bytes);
  }
  if (has_habit("no-break") && step == 0) {
    char* const end = sbrk(0);
    map(end + -(uintptr_t)end % kPage, kPage, MAP_FIXED_NOREPLACE);
  }
}

static void work(int row) {
  uint64_t random = g_seed * kMostThreads + (uint64_t)row;
  for (long step = 0; step < g_steps; ++step) {
    if (row == 0 && step % 500 == 0) intrude(step, &random);
    take_step(&g_live[row][1 + below(&random, kSlots - 1)], &random);
  }
  // These fill more than one heap of a thread's arena. Their pages are never touched.
  for (int i = 1; row == 1 && has_habit("heaps") && i < 1500; ++i) {
    free(g_live[row][i].begin);
    publish(&g_live[row][i], malloc(90000 + below(&random, 30000)));
  }
  pthread_barrier_wait(&g_barrier);
  // A thread's cache may hold chunks of any arena.
  struct extent* const others = g_live[(row + 1) % g_thread_count];
  for (int i = 1; i < kSlots; i += 5) {
    free(others[i].begin);
    publish(&others[i], NULL);
  }
  pthread_barrier_wait(&g_barrier);
}

static void* run_thread(void* argument) {
  const int row = (int)(intptr_t)argument;
  // The thread's descriptor points to the second entry of its vector of thread storage.
  publish(&g_live[row][0], ((char**)pthread_self())[1] - 16);  // NOLINT(performance-no-int-to-ptr)
  work(row);
  while (row != 2) pause();  // One thread ends, and gives up its cache.
  return NULL;
}

// The test stops this at every instruction. The large chunk makes malloc merge its fast bins.
static void work_between_markers(void) {
  struct extent* const slots = g_live[1];
  uint64_t random = g_seed;
  for (int i = 0; i < 14; ++i) publish(&slots[i], malloc(40));
  for (int i = 0; i < 12; ++i) {
    if (i == 10) raise(SIGUSR1);
    free(slots[i].begin);
    publish(&slots[i], NULL);
  }
  publish(&slots[0], malloc(3000));
  publish(&slots[1], memalign(kPage, 200000));
  publish(&slots[1], realloc(slots[1].begin, 900000));
  for (int i = 0; i < 8; ++i) take_step(&slots[below(&random, 3)], &random);
  raise(SIGUSR1);
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  g_seed = strtoull(argv[1], NULL, 10);
  g_thread_count = (int)strtol(argv[2], NULL, 10);
  g_steps = strtol(argv[3], NULL, 10);
  g_habits = argv + 4;
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  if (g_steps != 0) mallopt(M_MMAP_THRESHOLD, 128 << 10);  // Else it rises with each free().

  pthread_barrier_init(&g_barrier, NULL, (unsigned)g_thread_count);
  pthread_t threads[kMostThreads] = {0};
  for (intptr_t row = 1; row < g_thread_count; ++row) {
    pthread_create(&threads[row], NULL, run_thread, (void*)row);
  }
  work(0);
  if (has_habit("markers")) work_between_markers();
  if (g_thread_count > 2) pthread_join(threads[2], NULL);
  if (write(STDOUT_FILENO, "\n", 1) != 1) return 1;
  while (1) pause();
}
