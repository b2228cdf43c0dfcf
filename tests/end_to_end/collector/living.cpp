// What a long-lived program has: fibers, containers, a deep stack and a destructor that blocks. The
// first argument chooses which.
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include <cstring>
#include <mutex>

#include "autogc/autogc.h"
#include "tests/programs/check.h"
#include "tests/programs/stop_here.h"

#define NOINLINE __attribute__((noinline))

using autogc::make;
using autogc::Member;

struct Rows {
  char text[1000];
};

NOINLINE Rows* make_rows(const char* name) {
  Rows* rows = make<Rows>();
  tell(name, rows);
  return rows;
}

NOINLINE void stop_before_and_after_collecting() {
  scrub_stack();
  stop_here();
  autogc::collect();
  scrub_stack();
  stop_here();
}

ucontext_t g_scheduler;
ucontext_t g_fibers[3];

NOINLINE void yield(int fiber) {
  scrub_stack();
  swapcontext(&g_fibers[fiber], &g_scheduler);
}

NOINLINE void export_rows() {
  Rows* volatile exported = make_rows("exported");
  yield(0);
  (void)exported;
}

NOINLINE void import_rows() {
  Rows* volatile imported = make_rows("imported");
  yield(1);
  (void)imported;
}

NOINLINE void count_rows() {
  Rows* volatile counted = make_rows("counted");
  yield(2);
  (void)counted;
}

NOINLINE void start_fiber(int fiber, void (*body)(), const char* name, bool gives_context) {
  constexpr std::size_t kBytes = 256 << 10;
  void* stack = mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  auto_zone_register_stack(autogc::default_zone(), stack, kBytes);
  auto_zone_name_stack(autogc::default_zone(), stack, name);
  if (gives_context) auto_zone_set_stack_context(autogc::default_zone(), stack, &g_fibers[fiber]);
  getcontext(&g_fibers[fiber]);
  g_fibers[fiber].uc_stack = {stack, 0, kBytes};
  makecontext(&g_fibers[fiber], body, 0);
  swapcontext(&g_scheduler, &g_fibers[fiber]);
  if (fiber == 0) *static_cast<void**>(stack) = make_rows("below_the_stack_pointer");
}

struct Table {
  autogc::HashMap<int, Member<Rows>> by_number;
  autogc::HashSet<Member<Rows>> dirty;
  autogc::WeakMap<Rows, Member<Rows>> notes;
  autogc::Function<void()> on_change;
  Member<Rows> key;
};
autogc::Root<Table> g_table;

struct Printer {
  void operator()() const { std::puts(rows->text); }
  Rows* rows;
};

NOINLINE void fill_containers() {
  g_table = make<Table>();
  g_table->by_number[7] = make_rows("in_map");
  g_table->dirty.insert(make_rows("in_set"));
  g_table->key = make<Rows>();
  g_table->notes[g_table->key] = make_rows("in_weak_map");
  g_table->on_change = Printer{make_rows("in_functor")};
}

NOINLINE void go_deep() {
  __asm__ volatile("" : : "r"(__builtin_alloca(2 << 20)) : "memory");
  []() NOINLINE {
    Rows* volatile deep = make_rows("deep");
    make_rows("dropped");
    stop_before_and_after_collecting();
    (void)deep;
  }();
}

void set_stack_limit(rlim_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = bytes;
  CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
}

std::mutex g_lock;

struct Handle {
  ~Handle() { const std::lock_guard hold(g_lock); }
  Member<Rows> rows;
};

NOINLINE void drop_handle() {
  g_table->key = make_rows("held_by_garbage");
  tell("handle", autogc::share(make<Handle>(g_table->key)));
}

NOINLINE void block_a_destructor() {
  g_lock.lock();
  g_table = make<Table>();
  drop_handle();
  scrub_stack();
  for (int i = 0; i < 20'000; ++i) autogc::share(make<Rows>());
  g_table->key = nullptr;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  set_stack_limit(1 << 20);
  autogc::use_barriers();
  autogc::default_zone();
  set_stack_limit(8 << 20);
  if (std::strcmp(argv[1], "fibers") == 0) {
    start_fiber(0, export_rows, "exporter", true);
    start_fiber(1, import_rows, "importer", true);
    start_fiber(2, count_rows, "counter", false);
    stop_before_and_after_collecting();
  }
  if (std::strcmp(argv[1], "deep") == 0) go_deep();
  if (std::strcmp(argv[1], "containers") == 0) fill_containers();
  if (std::strcmp(argv[1], "blocked") == 0) block_a_destructor();
  scrub_stack();
  stop_here();
  _exit(0);
}
