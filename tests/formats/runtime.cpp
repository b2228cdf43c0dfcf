// The program behind the kept heaps that have what format 2 added for a language's runtime: scan
// rules, pushes and excluded ranges. test_runtime.py has the answers.
#include <unistd.h>

#include <cstdint>

#include "libauto/api/runtime_support.h"
#include "tests/programs/stop_here.h"

namespace {

auto_zone_t* g_zone;
void* g_range[4];
void** g_stack;

void* make(const char* type) {
  return auto_zone_allocate_typed(g_zone, 16, 16, AUTO_MEMORY_SCANNED, new auto_type_t{type});
}

void** make_by_rule(const libauto::ScanRule& rule) {
  return static_cast<void**>(auto_private_allocate_typed(
      g_zone, 64, 16, AUTO_MEMORY_ALL_POINTERS, auto_private_add_type(g_zone, &rule), nullptr));
}

void push_stack() { auto_private_push_range(g_zone, g_stack, g_stack + 1); }

// The block's first word leads to malloc memory, which has the pointer.
void mark_handle(void* block, std::size_t /*bytes*/, std::uintptr_t /*context*/) {
  void** slot = *static_cast<void***>(block);
  auto_private_push(g_zone, *slot, slot);
}

[[gnu::noinline]] void hold() {
  static void (*callback)() = push_stack;
  auto_private_set_root_callback(g_zone, &callback, nullptr);
  g_stack = new void*(make("Pushed"));

  const std::uint64_t second_word = 2;
  libauto::ScanRule mapped{};
  mapped.map = libauto::address_of(&second_word);
  mapped.map_bits = mapped.period_words = 2;
  void** array = make_by_rule(mapped);
  array[7] = make("Mapped");

  libauto::ScanRule by_procedure{};
  by_procedure.call = mark_handle;
  by_procedure.procedure = reinterpret_cast<libauto::Address>(mark_handle);
  void** handle = make_by_rule(by_procedure);
  handle[0] = new void*(make("Marked"));

  auto_private_add_root_range(g_zone, g_range, g_range + 4);
  auto_private_exclude_range(g_zone, g_range + 2, g_range + 3);
  g_range[0] = array;
  g_range[1] = handle;
  g_range[3] = make("HeldOnce");
  array[6] = handle[1] = g_range[2] = g_range[3];  // None of these three words is scanned.
}

}  // namespace

int main() {
  g_zone = auto_zone_create("main");
  hold();
  scrub_stack();
  auto_collect(g_zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
  scrub_stack();
  stop_here();
  _exit(0);
}
