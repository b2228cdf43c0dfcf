/* Each block's only pointer is tagged or misaligned, or lies in a chunk that has been freed. It is
 * built for both collectors. */
#include <stdlib.h>
#include <string.h>

#include "tests/programs/stop_here.h"

#define SETUP __attribute__((noinline)) static void

#ifdef FOR_BOEHM_GC
#include <gc.h>
static void start_collector(void) {
  GC_INIT();
  GC_disable();
}
static void* allocate(size_t size, int is_scanned) {
  return is_scanned ? GC_MALLOC(size) : memset(GC_MALLOC_ATOMIC(size), 0, size);
}
#else
#include <auto_zone.h>
static auto_zone_t* zone;
static void start_collector(void) {
  zone = auto_zone_create_with_flags("main", AUTO_ZONE_PLAIN_STORES);
  auto_collector_disable(zone);
}
static void* allocate(size_t size, int is_scanned) {
  const auto_memory_type_t type = is_scanned ? AUTO_MEMORY_SCANNED : AUTO_MEMORY_UNSCANNED;
  return auto_zone_allocate_object(zone, size, type, false, true);
}
#endif

struct frame {
  uint64_t registers[4];
};
struct __attribute__((packed)) message {
  char kind;
  void* body;
  char rest[23];
};

struct frame* g_frame;
struct message* g_message;
struct frame* g_malloced_frame;
char* g_bytes;
uint64_t g_boxed;
void* volatile g_fence;

static char* new_block(const char* name) {
  // Boehm GC keeps the address of a heap section's first block in one of its own variables.
  g_fence = allocate(40, 1);
  char* block = allocate(40, 1);
  tell(name, block);
  return block;
}

static uint64_t boxed(const char* name) { return (uintptr_t)new_block(name) | 0xfff9800000000000; }

SETUP disguise_pointers(void) {
  g_frame = allocate(sizeof *g_frame, 1);
  g_frame->registers[1] = boxed("tagged_in_block");
  g_frame->registers[2] = (uintptr_t)new_block("tagged_in_low_bits") | 3;
  g_boxed = boxed("tagged_in_global");
  g_malloced_frame = calloc(1, sizeof *g_malloced_frame);
  g_malloced_frame->registers[3] = boxed("tagged_in_malloc");
  struct frame* garbage = allocate(200, 1);
  garbage->registers[0] = boxed("tagged_in_garbage");

  g_message = allocate(sizeof *g_message, 1);
  g_message->body = new_block("in_packed_struct");
  g_bytes = allocate(64, 0);
  const char* pointers[] = {new_block("in_bytes"), new_block("inside_by_chance") + 13};
  memcpy(g_bytes + 7, &pointers[0], sizeof *pointers);
  memcpy(g_bytes + 28, &pointers[1], sizeof *pointers);
}

SETUP box_into(volatile uint64_t* variable) { *variable = boxed("tagged_on_stack"); }

// There are more than a thread's cache takes, so the rest go into a fast bin.
SETUP leave_freed_chunks(void) {
  void* volatile* chunks[24];
  char* block = new_block("in_freed_chunks");
  for (int i = 0; i < 24; ++i) {
    chunks[i] = malloc(72);
    chunks[i][5] = block;
  }
  g_fence = malloc(72);
  for (int i = 0; i < 24; ++i) free((void*)chunks[i]);
}

int main(void) {
  start_collector();
  volatile uint64_t accumulator = 0;
  box_into(&accumulator);
  disguise_pointers();
  leave_freed_chunks();
  scrub_stack();
  stop_here();
  return accumulator == 0;
}
