/* Keeps a list of 32-byte nodes alive from g_list, 10 MB of them unless a count is given, and one
   block from a second thread's stack; one more block is dead. After stop_here() it echoes its
   input. ON_MALLOC builds the same program without the collector. */
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/programs/stop_here.h"

#ifdef ON_MALLOC
static void* allocate(size_t size) { return calloc(1, size); }
static void collect(void) {}
#else
#include <auto_zone.h>

static auto_zone_t* zone(void) {
  return auto_zone() ? auto_zone() : auto_zone_create_with_flags("dump", AUTO_ZONE_PLAIN_STORES);
}
static void* allocate(size_t size) {
  auto_zone_register_thread(zone());
  return auto_zone_allocate_object(zone(), size, AUTO_MEMORY_SCANNED, 0, 1);
}
static void collect(void) {
  auto_collect(zone(), AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
}
#endif

struct Node {
  struct Node* next;
  struct Node* other;
  long padding[2];
};

struct Node* g_list;
static sem_t g_holding;

static void* hold_on_stack(void* unused) {
  void* volatile held = allocate(200);
  tell("on_stack", held);
  scrub_stack();
  sem_post(&g_holding);
  while (held != NULL) pause();
  return unused;
}

__attribute__((noinline)) static void build(long count) {
  struct Node* recent[1024] = {0};
  for (long i = 0; i < count; ++i) {
    struct Node* node = allocate(sizeof *node);
    node->next = g_list;
    node->other = i < count - 8 ? recent[i * 7 % 1024] : NULL;
    g_list = recent[i % 1024] = node;
  }
  collect();
  tell("head", g_list);
  tell("third", g_list->next->next);
  tell("dead", (char*)allocate(400));
}

int main(int argc, char** argv) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  allocate(1);
  sem_init(&g_holding, 0, 0);
  pthread_t thread;
  pthread_create(&thread, NULL, hold_on_stack, NULL);
  while (sem_wait(&g_holding) != 0) continue;
  build(argc > 1 ? atol(argv[1]) : 10000000 / (long)sizeof(struct Node));
  scrub_stack();
  stop_here();
  char byte;
  while (read(STDIN_FILENO, &byte, 1) == 1 && write(STDOUT_FILENO, &byte, 1) == 1) continue;
  return 0;
}
