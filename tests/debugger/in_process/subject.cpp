// A small heap for a debugger's `call`. It refers to nothing in libauto_inspect.so, so that library
// is loaded only if the build forces it. With an argument it has a second thread.
#include <auto_zone.h>
#include <dlfcn.h>
#include <semaphore.h>
#include <unistd.h>

#include "libauto/format/published_heap.h"
#include "tests/programs/stop_here.h"

struct Node {
  Node* left;
  Node* right;
};

auto_zone_t* g_zone;
Node* g_tree;
const unsigned char* g_activity;  // Not 0 while the main thread is inside the collector.
static sem_t g_started;

static Node* make(size_t size, boolean_t retained) {
  return static_cast<Node*>(
      auto_zone_allocate_object(g_zone, size, AUTO_MEMORY_SCANNED, retained, 1));
}

static void* hold_on_stack(void* block) {
  auto_zone_register_thread(g_zone);
  void* volatile held = block;
  sem_post(&g_started);
  while (held != nullptr) pause();
  return nullptr;
}

__attribute__((noinline)) static void build(int with_thread) {
  Node* leaf = make(sizeof *leaf, 0);
  Node* pinned = make(sizeof *pinned, 1);
  auto_zone_add_root(g_zone, &g_tree, make(sizeof *g_tree, 0));
  auto_store(&g_tree->right, leaf);
  auto_store(&g_tree->left, make(100000, 0));
  auto_store(&pinned->left, leaf);
  tell("leaf", leaf);
  tell("dead", make(64, 0));
  pthread_t thread;
  if (with_thread && pthread_create(&thread, nullptr, hold_on_stack, leaf) == 0) {
    while (sem_wait(&g_started) != 0) continue;
  }
}

int main(int argc, char** /*argv*/) {
  g_zone = auto_zone_create("called");
  using namespace libauto::format;
  const auto* published = static_cast<const PublishedHeap*>(dlsym(RTLD_DEFAULT, kSymbol));
  for (auto next = published->threads; next != 0;) {
    const auto* record = reinterpret_cast<const ThreadRecord*>(next);
    if (record->os_id == static_cast<unsigned>(gettid())) g_activity = &record->activity;
    next = record->next;
  }
  sem_init(&g_started, 0, 0);
  build(argc > 1);
  scrub_stack();
  stop_here();
  auto_collect(g_zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
  stop_here();
  return make(3000, 0) == nullptr;
}
