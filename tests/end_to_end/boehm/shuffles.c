/* A Boehm GC program with a heap large enough for a long pause, which keeps moving its only
   pointers to lists from one slot to another. It stops once in the middle of a collection, if it
   can catch one. "threads" as its argument allows the collector its own, and "events" sets a
   handler for those. */
#define GC_THREADS
#include <gc.h>
#include <gc/gc_mark.h>
#include <glob.h>
#include <string.h>

#include "tests/programs/check.h"
#include "tests/programs/stop_here.h"

enum { kLists = 1 << 19, kNodes = 12, kCollections = 3 };

typedef struct Node {
  struct Node* next;
  long stamp;
} Node;

Node** volatile g_table;
static pthread_t first_thread;
static GC_push_other_roots_proc push_earlier;
static volatile GC_word starts, pushes;

static void note_start(void) { ++starts; }

static void push_roots(void) {
  CHECK(++pushes == starts && pthread_equal(pthread_self(), first_thread));
  push_earlier();
}

static void ignore_event(GC_EventType event) { (void)event; }

static Node* build(long stamp) {
  Node* list = NULL;
  for (int count = 0; count < kNodes; ++count) {
    Node* node = GC_malloc(sizeof *node);
    *node = (Node){list, stamp};
    list = node;
  }
  return list;
}

static void check(const Node* list) {
  int count = 0;
  for (const Node* node = list; node != NULL && node->stamp == list->stamp; node = node->next)
    ++count;
  CHECK(count == kNodes);
}

int main(int argc, char** argv) {
  const char* const option = argc > 1 ? argv[1] : "";
  GC_INIT();
  if (strcmp(option, "threads") == 0) GC_start_mark_threads();
  first_thread = pthread_self();
  push_earlier = GC_get_push_other_roots();
  GC_set_push_other_roots(push_roots);
  GC_set_start_callback(note_start);
  if (strcmp(option, "events") == 0) GC_set_on_collection_event(ignore_event);

  Node** const table = g_table = GC_malloc(kLists * sizeof(Node*));
  for (long slot = 0; slot < kLists; ++slot) table[slot] = build(slot);
  unsigned long dice = 1;
  int has_stopped = 0;
  for (const GC_word last = GC_get_gc_no() + kCollections; GC_get_gc_no() < last;) {
    dice = dice * 6364136223846793005 + 1442695040888963407;
    Node** const one = &table[(dice >> 20) % kLists];
    Node** const other = &table[(dice >> 42) % kLists];
    const GC_word pauses = pushes, collections = GC_get_gc_no();
    check(*one);
    *one = *other;
    *other = build((long)dice);
    if (pushes != pauses && GC_get_gc_no() == collections && !has_stopped) {
      has_stopped = 1;
      tell("list", *other);
      stop_here();
    }
  }
  while (GC_collect_a_little()) continue;
  for (long slot = 0; slot < kLists; ++slot) check(table[slot]);
  glob_t threads;
  CHECK(glob("/proc/self/task/*", 0, NULL, &threads) == 0);
  printf("%s, %s\n", has_stopped ? "concurrent" : "paused",
         threads.gl_pathc > 1 ? "threads" : "alone");
}
