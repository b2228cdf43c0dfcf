/* A small heap for a debugger's `call`. It refers to nothing in libauto_inspect.so, so that library
   is loaded only if the build forces it. With an argument it has a second thread. */
#include <auto_zone.h>
#include <semaphore.h>
#include <unistd.h>

#include "tests/programs/stop_here.h"

struct Node {
  struct Node* left;
  struct Node* right;
};

auto_zone_t* g_zone;
struct Node* g_tree;
static sem_t g_started;

static void* make(size_t size, boolean_t retained) {
  return auto_zone_allocate_object(g_zone, size, AUTO_MEMORY_SCANNED, retained, 1);
}

static void* hold_on_stack(void* block) {
  auto_zone_register_thread(g_zone);
  void* volatile held = block;
  sem_post(&g_started);
  while (held != NULL) pause();
  return NULL;
}

__attribute__((noinline)) static void build(int with_thread) {
  struct Node* leaf = make(sizeof *leaf, 0);
  struct Node* pinned = make(sizeof *pinned, 1);
  auto_zone_add_root(g_zone, &g_tree, make(sizeof *g_tree, 0));
  auto_store(&g_tree->right, leaf);
  auto_store(&g_tree->left, make(100000, 0));
  auto_store(&pinned->left, leaf);
  tell("leaf", leaf);
  tell("dead", make(64, 0));
  pthread_t thread;
  if (with_thread && pthread_create(&thread, NULL, hold_on_stack, leaf) == 0) {
    while (sem_wait(&g_started) != 0) continue;
  }
}

int main(int argc, char** argv) {
  (void)argv;
  g_zone = auto_zone_create("called");
  sem_init(&g_started, 0, 0);
  build(argc > 1);
  scrub_stack();
  stop_here();
  auto_collect(g_zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
  stop_here();
  return make(3000, 0) == NULL;
}
