/* The right and the wrong way to follow each rule of a barriered zone. It runs the one named, and
   prints whether the new block was kept or lost. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "auto_zone.h"

struct node {
  struct node* next;
};

static auto_zone_t* zone;
static struct node* parent;  /* A retained block. */
static struct node* request; /* From malloc. */
static struct node* g_current;

static void store_right(struct node* child) { auto_store(&parent->next, child); }
static void store_wrong(struct node* child) { parent->next = child; }

static void copy_right(struct node* child) {
  struct node copy = {child};
  auto_zone_write_barrier_memmove(zone, parent, &copy, sizeof copy);
}
static void copy_wrong(struct node* child) {
  struct node copy = {child};
  memcpy(parent, &copy, sizeof copy);
}

static void global_right(struct node* child) {
  auto_zone_root_write_barrier(zone, &g_current, child);
}
static void global_wrong(struct node* child) { g_current = child; }

static void malloc_right(struct node* child) { auto_zone_add_root(zone, &request->next, child); }
static void malloc_wrong(struct node* child) { auto_store(&request->next, child); }

static pthread_t worker;
static pthread_barrier_t meeting;

static void* work(void* volatile child) {
  auto_zone_register_thread(zone);
  pthread_barrier_wait(&meeting); /* From here on its stack is a root. */
  pthread_barrier_wait(&meeting);
  return child;
}

static void start_worker_and_wait(struct node* volatile child) {
  pthread_barrier_init(&meeting, NULL, 2);
  pthread_create(&worker, NULL, work, child);
  pthread_barrier_wait(&meeting);
}

static void thread_right(struct node* child) {
  auto_zone_share(zone, child);
  start_worker_and_wait(child);
}
static void thread_wrong(struct node* child) { start_worker_and_wait(child); }

/* The rest runs one case, taking care that no stale copy of the pointer holds the block. */

static volatile uintptr_t hidden_child;

__attribute__((noinline)) static void hand_new_block_to(void (*use)(struct node*)) {
  struct node* child = auto_zone_allocate_object(zone, sizeof *child, AUTO_MEMORY_SCANNED, 0, 0);
  hidden_child = ~(uintptr_t)child;
  use(child);
}

__attribute__((noinline)) static void wipe_dead_stack(void) {
  char room[16384];
  explicit_bzero(room, sizeof room);
}

int main(int argc, char** argv) {
#define CASE(name) \
  { #name, name }
  static const struct {
    const char* name;
    void (*run)(struct node*);
  } cases[] = {CASE(store_right),  CASE(store_wrong),  CASE(copy_right),   CASE(copy_wrong),
               CASE(global_right), CASE(global_wrong), CASE(malloc_right), CASE(malloc_wrong),
               CASE(thread_right), CASE(thread_wrong)};
  for (size_t i = 0; argc == 2 && i < sizeof cases / sizeof *cases; ++i) {
    if (strcmp(argv[1], cases[i].name) != 0) continue;
    zone = auto_zone_create("rules");
    parent = auto_zone_allocate_object(zone, sizeof *parent, AUTO_MEMORY_SCANNED, true, true);
    request = calloc(1, sizeof *request);
    hand_new_block_to(cases[i].run);
    __asm__ volatile("" ::"r"(&g_current) : "memory");
    wipe_dead_stack();
    auto_zone_collect(zone, AUTO_ZONE_COLLECT_LOCAL_COLLECTION);
    auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
    puts(auto_zone_is_valid_pointer(zone, (void*)~hidden_child) ? "kept" : "lost");
    return 0;
  }
  fputs("usage: barrier_rules {store,copy,global,malloc,thread}_{right,wrong}\n", stderr);
  return 2;
}
