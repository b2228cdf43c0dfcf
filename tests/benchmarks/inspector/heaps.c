/* bench_heaps SHAPE BLOCKS: builds a large heap of 32-byte blocks for the inspector, and stops.
   It registers no types, so every name has to be inferred from debug info. */
#include <auto_zone.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/stop_here.h"

#define SETUP __attribute__((noinline)) static void

struct node {
  struct node* left;
  struct node* right;
  struct node* other;
  long number;
};

enum { kThreads = 1000, kThreadStackBytes = 128 << 10 };

struct node* g_first;
struct node** g_array;
static auto_zone_t* zone;
static pthread_barrier_t all_started;

static void* checked(void* memory) {
  if (memory == NULL) abort();
  return memory;
}

static struct node* new_node(size_t number) {
  struct node* node =
      checked(auto_zone_allocate_object(zone, sizeof *node, AUTO_MEMORY_SCANNED, false, true));
  node->number = (long)number;
  return node;
}

static uint64_t next_random(void) {
  static uint64_t state = 0x9e3779b97f4a7c15;
  state ^= state << 13;
  state ^= state >> 7;
  return state ^= state << 17;
}

/* A binary tree in which each block also points at a random other one. */
SETUP build_tree(size_t blocks) {
  struct node** nodes = checked(malloc(blocks * sizeof *nodes));
  g_first = nodes[0] = new_node(0);
  for (size_t i = 1; i < blocks; ++i) {
    struct node* parent = nodes[(i - 1) / 2];
    *(i % 2 == 1 ? &parent->left : &parent->right) = nodes[i] = new_node(i);
  }
  for (size_t i = 0; i < blocks; ++i) nodes[i]->other = nodes[next_random() % blocks];
  tell("far", nodes[blocks - 1]);
  tell("another", nodes[blocks / 4 * 3]);
  free(nodes);
}

SETUP build_list(size_t blocks) {
  struct node* last = g_first = new_node(0);
  for (size_t i = 1; i < blocks; ++i) last = last->left = new_node(i);
  tell("far", last);
}

SETUP build_array(size_t blocks) {
  g_array = checked(
      auto_zone_allocate_object(zone, blocks * sizeof *g_array, AUTO_MEMORY_SCANNED, false, true));
  for (size_t i = 0; i < blocks; ++i) g_array[i] = new_node(i);
  tell("far", g_array[blocks - 1]);
}

/* A binary tree of malloc chunks under one block. Its last chunk has a registered root. */
SETUP build_malloc_tree(size_t chunks) {
  struct node** nodes = checked(malloc(chunks * sizeof *nodes));
  for (size_t i = 0; i < chunks; ++i) {
    nodes[i] = checked(calloc(1, sizeof **nodes));
    struct node* parent = i == 0 ? (g_first = new_node(0)) : nodes[(i - 1) / 2];
    *(i % 2 == 1 ? &parent->left : &parent->right) = nodes[i];
  }
  auto_zone_add_root(zone, &nodes[chunks - 1]->other, new_node(1));
  tell("far", nodes[chunks - 1]->other);
  tell("another", g_first);
  free(nodes);
}

static void* hold_a_node(void* number) {
  auto_zone_register_thread(zone);
  struct node* volatile held = g_first;
  for (uintptr_t turns = (uintptr_t)number; turns != 0; turns /= 2) {
    held = turns % 2 == 0 ? held->left : held->right;
  }
  pthread_barrier_wait(&all_started);
  while (held != NULL) pause();
  return NULL;
}

SETUP start_threads(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kThreadStackBytes);
  pthread_barrier_init(&all_started, NULL, kThreads + 1);
  for (uintptr_t i = 0; i < kThreads; ++i) {
    pthread_t thread;
    if (pthread_create(&thread, &attributes, hold_a_node, (void*)i) != 0) abort();
  }
  pthread_barrier_wait(&all_started);
}

int main(int argc, char** argv) {
  const size_t blocks = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
  if (blocks < 4 * kThreads) {
    fputs("usage: bench_heaps tree|list|array|threads|malloc BLOCKS (at least 4000)\n", stderr);
    return 2;
  }
  zone = auto_zone_create_with_flags("bench", AUTO_ZONE_PLAIN_STORES);
  auto_collector_disable(zone); /* Nothing dies, so collecting would only make the wait longer. */
  if (strcmp(argv[1], "list") == 0) {
    build_list(blocks);
  } else if (strcmp(argv[1], "array") == 0) {
    build_array(blocks);
  } else if (strcmp(argv[1], "malloc") == 0) {
    build_malloc_tree(blocks);
  } else {
    build_tree(blocks);
  }
  if (strcmp(argv[1], "threads") == 0) start_threads();
  scrub_stack();
  stop_here();
  return 0;
}
