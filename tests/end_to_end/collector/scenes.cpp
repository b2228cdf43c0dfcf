// A barriered program with something for each command to find. At its first stop it is correct,
// though deadlocked; at its second it has made one of each mistake that verify looks for; at its
// third a full collection is marking, and at its fourth finalizing.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdlib>
#include <initializer_list>

#include "auto_zone.h"
#include "libauto/format/published_heap.h"
#include "tests/programs/stop_here.h"

extern "C" libauto::format::PublishedHeap auto_published_heap;

struct Node {
  Node* next;
  Node* other;
  long number;
};

struct Shape {
  const void* class_word;
  Node* outline;
  Node* skipped;
  void* spare;
};

auto_zone_t* zone;
Node* g_list;     // Registered.
Shape* g_shape;   // Registered.
void** g_table;   // Registered.
Node* g_nothing;  // Registered, and NULL.
Node* g_unregistered;
const void* g_weak_live;
char g_owner, g_key, g_shape_class;
thread_local Node* t_current;

namespace {

const libauto::format::PublishedHeap* published;
auto_monitor_t *accounts, *ledger, *work_queue;
pthread_barrier_t both_hold_one;
pthread_key_t context_key;
volatile uintptr_t hidden_list, hidden_loan;
volatile int settled;

Node* new_node() {
  static auto_type_t type = {"Node"};
  return static_cast<Node*>(
      auto_zone_allocate_typed(zone, sizeof(Node), alignof(Node), AUTO_MEMORY_SCANNED, &type));
}

void* allocate(size_t size, auto_memory_type_t type) {
  return auto_zone_allocate_object(zone, size, type, false, true);
}

void store(void* slot, const void* value) { auto_zone_set_write_barrier(zone, slot, value); }

void collect() {
  auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
}

void begin_thread(const char* name, bool registered = true) {
  pthread_setname_np(pthread_self(), name);
  tell(name, reinterpret_cast<void*>(static_cast<uintptr_t>(gettid())));
  if (registered) auto_zone_register_thread(zone);
}

[[noreturn]] void settle() {
  scrub_stack();
  __atomic_add_fetch(&settled, 1, __ATOMIC_SEQ_CST);
  for (;;) pause();
}

void* left(void*) {
  begin_thread("left");
  auto_monitor_enter(accounts);
  auto_monitor_enter(accounts);
  pthread_barrier_wait(&both_hold_one);
  auto_monitor_enter(ledger);
  abort();
}

void* right(void*) {
  begin_thread("right");
  auto_monitor_enter(ledger);
  pthread_barrier_wait(&both_hold_one);
  auto_monitor_enter(accounts);
  abort();
}

// It waits on the deadlock without being part of it.
void* bystander(void*) {
  begin_thread("bystander");
  auto_monitor_enter(accounts);
  abort();
}

void* sleeper(void*) {
  begin_thread("sleeper");
  auto_monitor_enter(work_queue);
  for (;;) auto_monitor_wait(work_queue);
}

void* keeper(void*) {
  begin_thread("keeper");
  setpriority(PRIO_PROCESS, gettid(), 19);
  Node* own = nullptr;
  for (int i = 0; i < 7; ++i) {
    Node* node = new_node();
    store(&node->next, own);
    own = node;
  }
  tell("own", own);
  t_current = static_cast<Node*>(unhide(hidden_list));
  pthread_setspecific(context_key, g_shape);
  settle();
}

void* stranger(void*) {
  begin_thread("stranger", false);
  Node* volatile unseen = static_cast<Node*>(unhide(hidden_list));
  static_cast<void>(unseen);
  settle();
}

void* borrower(void*) {
  begin_thread("borrower");
  Node* volatile borrowed = static_cast<Node*>(unhide(hidden_loan));
  static_cast<void>(borrowed);
  settle();
}

void start(void* (*run)(void*)) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 256 << 10);
  pthread_t thread;
  if (pthread_create(&thread, &attributes, run, nullptr) != 0) abort();
}

int count_waiting_threads() {
  using libauto::format::ThreadRecord;
  int count = 0;
  for (auto next = published->threads; next != 0;) {
    const auto* thread = reinterpret_cast<const volatile ThreadRecord*>(next);
    count += thread->role == libauto::format::Role::kProgram && thread->waiting_for != 0;
    next = thread->next;
  }
  return count;
}

void on_cleared(void*, void*) {}

void make_old_blocks() {
  auto_zone_register_class(zone, &g_shape_class, "Shape", (const unsigned char*)"\x11\x20",
                           nullptr);
  auto_zone_add_root(zone, &g_nothing, nullptr);
  auto_zone_add_root(zone, &g_list, new_node());
  auto_zone_add_root(zone, &g_shape, allocate(sizeof(Shape), AUTO_OBJECT_SCANNED));
  g_shape->class_word = &g_shape_class;
  auto_zone_add_root(zone, &g_table, allocate(4096, AUTO_MEMORY_ALL_POINTERS));
  store(&g_table[1], allocate(64, AUTO_MEMORY_UNSCANNED));
  store(&g_table[2], allocate(2048, AUTO_MEMORY_SCANNED));
  store(&g_table[3], allocate(1024, AUTO_MEMORY_ALL_POINTERS));
  hidden_list = hide(g_list);
  tell("list", g_list);
  tell("shape", g_shape);
  tell("table", g_table);
  tell("bytes", g_table[1]);
  tell("untyped", g_table[2]);
  tell("dropped", g_table[3]);
}

void make_young_blocks() {
  store(&g_table[300], new_node());
  tell("young", g_table[300]);

  static auto_weak_callback_block_t callback = {nullptr, on_cleared};
  auto_assign_weak_reference(zone, g_list, &g_weak_live, nullptr);
  Node* doomed = new_node();
  auto_assign_weak_reference(zone, doomed, static_cast<const void**>(g_table[1]) + 2, &callback);
  tell("doomed", doomed);

  Node* of_block = new_node();
  Node* of_global = new_node();
  auto_zone_set_associative_ref(zone, g_list, &g_key, of_block);
  auto_zone_set_associative_ref(zone, &g_owner, reinterpret_cast<void*>(7), of_global);
  tell("of_block", of_block);
  tell("of_global", of_global);
}

Node* new_shared_node(const char* name) {
  Node* node = new_node();
  auto_zone_share(zone, node);
  tell(name, node);
  return node;
}

void make_mistakes() {
  g_table[100] = new_shared_node("missed_in_table");
  g_shape->outline = new_shared_node("missed_in_layout");
  g_list->next = new_shared_node("missed_in_field");
  tell("local_in_block", g_table[200] = new_node());
  tell("local_in_global", g_unregistered = new_node());

  void* freed = auto_zone_malloc(zone, 700);
  store(&g_table[400], static_cast<char*>(freed) + 8);
  auto_zone_free(zone, freed);
  tell("freed", freed);

  // These stores may be mistakes, but no layout says that their slots hold pointers.
  g_list->number = reinterpret_cast<long>(new_shared_node("in_number"));
  static_cast<void**>(g_table[2])[5] = new_shared_node("in_untyped");
  *static_cast<void**>(g_table[3]) = new_shared_node("in_garbage");
  store(&g_table[3], nullptr);
  g_weak_live = g_shape;
  // The collector does not look here, so this is no missed barrier.
  g_shape->skipped = new_shared_node("in_skipped_word");
}

void undo_mistakes() {
  g_table[100] = g_table[200] = g_table[400] = nullptr;
  g_shape->outline = g_list->next = g_unregistered = nullptr;
  g_weak_live = g_list;
}

volatile int wants_stop_in_marking;

const unsigned char* stop_while_marking(auto_zone_t*, void*) {
  using namespace libauto::format;
  const auto* record = reinterpret_cast<const volatile ZoneRecord*>(published->zones[0]);
  if (record->phase == Phase::kMarking &&
      __atomic_exchange_n(&wants_stop_in_marking, 0, __ATOMIC_SEQ_CST)) {
    stop_here();
  }
  return nullptr;
}

void stop_while_finalizing(void*) { stop_here(); }

void make_finalizable_garbage() {
  static auto_type_t type = {"Closing", stop_while_finalizing};
  auto** closing =
      static_cast<void**>(auto_zone_allocate_typed(zone, 32, 8, AUTO_OBJECT_ALL_POINTERS, &type));
  store(closing, new_node());
  auto_zone_share(zone, closing);
  tell("closing", closing);
  tell("closing_child", *closing);
  // The test stops in the layout callback, so the marker needs an object to ask about. This one is
  // two steps from a root.
  store(&g_table[4], allocate(48, AUTO_OBJECT_SCANNED));
  store(g_table[4], &g_key);
}

}  // namespace

int main() {
  // Using the symbol makes the linker give this program its own copy of the struct. That copy goes
  // stale, and the inspector must not read it.
  if (auto_published_heap.magic != libauto::format::kMagic) abort();
  published =
      static_cast<libauto::format::PublishedHeap*>(dlsym(RTLD_NEXT, libauto::format::kSymbol));
  zone = auto_zone_create("app");
  accounts = auto_monitor_create("accounts");
  ledger = auto_monitor_create("ledger");
  work_queue = auto_monitor_create("work queue");
  auto_monitor_destroy(auto_monitor_create("destroyed"));
  pthread_barrier_init(&both_hold_one, nullptr, 2);
  pthread_key_create(&context_key, nullptr);
  make_old_blocks();
  collect();

  make_young_blocks();
  scrub_stack();  // A new thread inherits the vector registers.
  for (auto* run : {left, right, sleeper, keeper, stranger}) start(run);
  while (settled < 2 || count_waiting_threads() < 3) usleep(1000);
  start(bystander);
  while (count_waiting_threads() < 4) usleep(1000);
  Node* on_stack = new_node();
  tell("on_stack", on_stack);
  scrub_stack();
  stop_here();

  make_mistakes();
  hidden_loan = hide(on_stack);
  start(borrower);
  while (settled < 3) usleep(1000);
  scrub_stack();
  stop_here();

  undo_mistakes();
  make_finalizable_garbage();
  scrub_stack();
  wants_stop_in_marking = 1;
  auto_collection_parameters(zone)->layout_for_address = stop_while_marking;
  auto_zone_collect(zone, AUTO_ZONE_COLLECT_FULL_COLLECTION);
  for (;;) pause();
}
