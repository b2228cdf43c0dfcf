// The program that the front ends' tests inspect. Its first argument picks a scene.
#define GC_THREADS
#include <gc/gc.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "tests/programs/stop_here.h"

struct Node {
  virtual ~Node() = default;
  Node* next = nullptr;
  Node* other = nullptr;
  long values[4] = {};
};

struct Leaf : Node {};

Node* g_head;           // head -> middle -> last
std::uintptr_t g_lost;  // Hidden: nothing holds it.
std::uintptr_t g_last;  // Hidden too.
int g_calls;
std::atomic<int> g_resting;

template <typename T = Node>
T* make() {
  return new (GC_malloc(sizeof(T))) T;
}

// For expressions.
Node& middle_by_reference() { return *g_head->next; }
Node* cut_off_last() {
  ++g_calls;
  g_head->next->next = nullptr;
  return g_head->next;
}

// For breakpoints' conditions and commands.
void received(Node* gift) {
  // The body has a line of its own. Otherwise a breakpoint would stop before the prologue, where
  // the argument cannot be read yet.
  g_calls += gift != nullptr;
}
void visit(int round) {
  g_calls = round;  // Likewise.
}

static void build_list() {
  g_head = make();
  g_head->next = make();
  g_head->next->next = make<Leaf>();
  g_last = hide(g_head->next->next);
  g_lost = hide(make());
  tell("head", g_head);
  tell("middle", g_head->next);
  tell("last", unhide(g_last));
  tell("lost", unhide(g_lost));
  tell("head_slot", &g_head);
}

static void with_locals() {
  Node* pointer = g_head->next;
  Node& reference = *pointer;
  [[maybe_unused]] Node* const& reference_to_pointer = pointer;
  [[maybe_unused]] auto number = reinterpret_cast<std::uintptr_t>(&reference);
  [[maybe_unused]] Node* array[2] = {g_head, pointer};
  stop_here();
}

static void* allocate_for_ever(void* /*unused*/) {
  for (;;) {
    make();
    usleep(500);
  }
}

// A thread that is stopped inside the collector would add a warning to some runs' answers.
static void* allocate_once_and_rest(void* /*unused*/) {
  make();
  ++g_resting;
  for (;;) pause();
}

static void start_workers(void* (*work)(void*)) {
  for (int i = 0; i < 2; ++i) {
    pthread_t worker;
    pthread_create(&worker, nullptr, work, nullptr);
    pthread_setname_np(worker, "worker");
  }
}

static void* hand_over(void* node) {
  received(static_cast<Node*>(node));
  return nullptr;
}

static void hand_to_another_thread() {
  pthread_t receiver;
  pthread_create(&receiver, nullptr, hand_over, g_head->next);
  pthread_join(receiver, nullptr);
}

static void collect_among_threads() {
  start_workers(allocate_for_ever);
  for (int i = 0; i < 5; ++i) GC_gcollect();
  stop_here();
  GC_gcollect();
  GC_gcollect();
  GC_gcollect();
  tell("collected", g_head);
  g_head->other->next = nullptr;  // `other` is null: a real crash.
}

static void cut_in_third_round() {
  for (int round = 0; round < 5; ++round) {
    if (round == 3) g_head->next->next = nullptr;
    scrub_stack();
    visit(round);
  }
}

// Random edges make every search miss the cache, so that commands take seconds.
static void build_maze(std::size_t count) {
  GC_disable();
  auto** cells = static_cast<void***>(std::malloc(count * sizeof(void*)));
  std::uint64_t random = 1;
  for (std::size_t i = 0; i < count; ++i) cells[i] = static_cast<void**>(GC_malloc(24));
  for (std::size_t i = 0; i < count; ++i) {
    for (int slot = 0; slot < 3; ++slot) {
      random = random * 6364136223846793005 + 1442695040888963407;
      cells[i][slot] = cells[(random >> 33) % count];
    }
  }
  g_head->other = reinterpret_cast<Node*>(cells[0]);
  std::free(cells);
}

int main(int argc, char** argv) {
  const std::string_view scene = argc > 1 ? argv[1] : "list";
  GC_init();
  build_list();
  if (scene == "maze") build_maze(std::strtoul(argv[2], nullptr, 10));
  if (scene == "workers") {
    start_workers(allocate_once_and_rest);
    while (g_resting < 2) usleep(1000);
  }
  scrub_stack();
  if (scene == "locals") with_locals();
  if (scene == "collections") collect_among_threads();
  stop_here();
  if (scene == "waits") {
    tell("waiting", nullptr);
    std::getchar();
  }
  if (scene == "gift") hand_to_another_thread();
  if (scene == "sleeps") sleep(600);
  cut_in_third_round();
  scrub_stack();
  stop_here();
  return 0;
}
