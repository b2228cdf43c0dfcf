// Boehm GC's settings, from calls and from the environment. Those that only tune its own policy are
// hints here: they are remembered for their getters, and change nothing.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "libauto/boehm/drop_in.h"
#include "libauto/os/parse_size.h"
#include "libauto/os/x86_64/processor.h"

namespace libauto::boehm {
namespace {

std::atomic<std::size_t> g_minimum_heap_bytes{0};
std::atomic<std::size_t> g_maximum_heap_bytes{0};  // 0 is no limit.

constexpr unsigned long kUnlimitedTime = 999999;

std::atomic<Word> g_free_space_divisor{3};
std::atomic<int> g_dont_expand{0};
std::atomic<int> g_full_frequency{19};
std::atomic<Word> g_max_retries{0};
std::atomic<unsigned long> g_time_limit{kUnlimitedTime};

std::size_t size_from_environment(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return 0;
  const std::optional<std::size_t> bytes = parse_size(text);
  if (!bytes) {
    warn("GC Warning: ignoring %s, which is not a size such as 64M\n",
         reinterpret_cast<Word>(name));
  }
  return bytes.value_or(0);
}

bool make_room(auto_zone_t* target, std::size_t heap_bytes) {
  const std::size_t limit = g_maximum_heap_bytes;
  if (heap_bytes > (limit != 0 ? limit : kAddressSpaceBytes)) return false;
  g_minimum_heap_bytes = heap_bytes;
  auto_private_set_minimum_heap(target, heap_bytes);
  return true;
}

}  // namespace

void apply_environment(auto_zone_t* new_zone) {
  if (const std::size_t most = size_from_environment("GC_MAXIMUM_HEAP_SIZE")) {
    g_maximum_heap_bytes = most;
  }
  auto_zone_set_heap_limit(new_zone, g_maximum_heap_bytes);
  const std::size_t initial = size_from_environment("GC_INITIAL_HEAP_SIZE");
  if (initial != 0 && !make_room(new_zone, initial)) {
    warn("GC Warning: ignoring GC_INITIAL_HEAP_SIZE=%lu, which is over the limit\n", initial);
  }
  if (std::getenv("GC_DONT_GC") != nullptr) auto_collector_disable(new_zone);
  if (std::getenv("GC_ALL_INTERIOR_POINTERS") != nullptr) GC_all_interior_pointers = 1;
}

// A program may expand the heap until GC_get_heap_size() is what it wants.
auto_private_figures figures() {
  auto_private_figures now = {};
  auto_private_get_figures(zone(), &now);
  const std::size_t promised = std::max(now.heap_bytes, g_minimum_heap_bytes.load());
  now.free_bytes += promised - now.heap_bytes;
  now.heap_bytes = promised;
  return now;
}

extern "C" {

int GC_expand_hp(std::size_t bytes) {
  const std::size_t present = figures().heap_bytes;
  return bytes <= SIZE_MAX - present && make_room(zone(), present + bytes);
}

void GC_set_max_heap_size(Word bytes) {
  g_maximum_heap_bytes = bytes;
  if (auto_zone_t* started = g_zone) auto_zone_set_heap_limit(started, bytes);
}

// Turning interior pointers off saves the byte of padding. They still keep their blocks alive, so
// every displacement is already valid.
void GC_set_all_interior_pointers(int on) { GC_all_interior_pointers = on != 0; }
int GC_get_all_interior_pointers() { return GC_all_interior_pointers; }
void GC_register_displacement(std::size_t /*offset*/) {}

void GC_set_no_dls(int on) {
  GC_no_dls = on;
  if (auto_zone_t* started = g_zone) auto_private_set_no_module_data_flag(started, &GC_no_dls);
}

int GC_get_no_dls() { return GC_no_dls; }
void GC_set_java_finalization(int on) { GC_java_finalization = on; }
int GC_get_java_finalization() { return GC_java_finalization; }

// The child of a fork can always allocate and collect.
void GC_set_handle_fork(int /*mode*/) {}

// Hints.
void GC_set_free_space_divisor(Word divisor) { g_free_space_divisor = divisor; }
Word GC_get_free_space_divisor() { return g_free_space_divisor; }
void GC_set_dont_expand(int on) { g_dont_expand = on; }
int GC_get_dont_expand() { return g_dont_expand; }
void GC_set_full_freq(int frequency) { g_full_frequency = frequency; }
int GC_get_full_freq() { return g_full_frequency; }
void GC_set_max_retries(Word retries) { g_max_retries = retries; }
Word GC_get_max_retries() { return g_max_retries; }
void GC_set_time_limit(unsigned long milliseconds) { g_time_limit = milliseconds; }
unsigned long GC_get_time_limit() { return g_time_limit; }
void GC_enable_incremental() {}
int GC_is_incremental_mode() { return 0; }

}  // extern "C"
}  // namespace libauto::boehm
