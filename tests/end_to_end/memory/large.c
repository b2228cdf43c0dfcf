/* Becomes large in the way that its argument names, and tells how many bytes that should cost. */
#define GC_THREADS
#include <gc.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/programs/stop_here.h"

enum { kMebibyte = 1 << 20, kBuffers = 48 };

struct sample {
  struct sample* next;
  char readings[112];
};

struct sample* g_kept;
void* g_buffers[kBuffers];
size_t g_digests[256];

static void* filled(void* buffer) { return memset(buffer, 1, kMebibyte); }

static size_t keep_one_in_eight(void) {
  const size_t count = 400000;
  for (size_t i = 0; i < count; ++i) {
    struct sample* sample = GC_MALLOC(sizeof *sample);
    sample->next = g_kept;
    g_kept = sample;
  }
  for (struct sample* kept = g_kept; kept != NULL; kept = kept->next) {
    for (int i = 0; i < 7 && kept->next != NULL; ++i) {
      struct sample* dropped = kept->next;
      kept->next = dropped->next;
      dropped->next = NULL;
    }
  }
  GC_gcollect();
  return count / 8 * 7 * 128;
}

static size_t fill_buffers(void) {
  for (int i = 0; i < kBuffers; ++i) g_buffers[i] = filled(GC_MALLOC_ATOMIC(kMebibyte));
  return (size_t)kBuffers * kMebibyte;
}

static size_t drop_buffers(void) {
  const size_t bytes = fill_buffers();
  memset(g_buffers, 0, sizeof g_buffers);
  return bytes;
}

static size_t free_buffers(void) {
  const size_t bytes = fill_buffers();
  for (int i = 0; i < kBuffers; ++i) GC_FREE(g_buffers[i]);
  memset(g_buffers, 0, sizeof g_buffers);
  return bytes;
}

static size_t own_malloc_memory(void) {
  for (int i = 0; i < kBuffers; ++i) {
    void** owner = g_buffers[i] = GC_MALLOC(sizeof *owner);
    *owner = filled(malloc(kMebibyte));
  }
  return (size_t)kBuffers * kMebibyte;
}

static pthread_barrier_t g_filled;

static void* fill_stack(void* unused) {
  char buffer[kMebibyte];
  __asm__ volatile("" : : "r"(filled(buffer)) : "memory");
  pthread_barrier_wait(&g_filled);
  for (;;) pause();
  return unused;
}

static size_t start_threads(void) {
  pthread_barrier_init(&g_filled, NULL, kBuffers + 1);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  /* Too small for a huge page, which would make more of it resident than was touched. */
  pthread_attr_setstacksize(&attributes, kMebibyte + kMebibyte / 2);
  for (int i = 0; i < kBuffers; ++i) {
    pthread_t thread;
    pthread_create(&thread, &attributes, fill_stack, NULL);
  }
  pthread_barrier_wait(&g_filled);
  return (size_t)kBuffers * kMebibyte;
}

/* The half that is only read is the kernel's page of zeros, which is not resident. */
static size_t map_memory(void) {
  const size_t bytes = (size_t)kBuffers * kMebibyte;
  char* memory = mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t i = 0; i < bytes; i += 4096) (void)((volatile char*)memory)[i];
  memset(memory + bytes, 1, bytes);
  return bytes;
}

static size_t point_into_free_pages(void) {
  const size_t stride = 256 << 10;
  char* room = GC_MALLOC_ATOMIC(sizeof g_digests / sizeof *g_digests * stride);
  for (size_t i = 0; i < 256; ++i) g_digests[i] = (size_t)room + i * stride + 5000;
  GC_FREE(room);
  return stride - 4096;
}

int main(int count, char** words) {
  static const struct {
    const char* name;
    size_t (*grow)(void);
  } kWays[] = {{"fragmentation", keep_one_in_eight},
               {"live", fill_buffers},
               {"garbage", drop_buffers},
               {"free_pages", free_buffers},
               {"malloc", own_malloc_memory},
               {"stacks", start_threads},
               {"other", map_memory},
               {"false_pointers", point_into_free_pages}};
  GC_INIT();
  for (size_t i = 0; i < sizeof kWays / sizeof *kWays; ++i) {
    if (count > 1 && strcmp(words[1], kWays[i].name) == 0) tell("bytes", (void*)kWays[i].grow());
  }
  tell("pid", (void*)(size_t)getpid());
  scrub_stack();
  stop_here();
}
