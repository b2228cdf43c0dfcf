// Boehm GC's settings, from calls and from the environment.
#include <algorithm>
#include <climits>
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
std::atomic<unsigned> g_markers{0};                // 0 leaves it to the collector.
std::atomic<bool> g_allows_markers{false};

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

// 0 if it is not set to a count.
unsigned count_from_environment(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::min<std::size_t>(parse_size(text).value_or(0), UINT_MAX) : 0;
}

// The child has none of the parent's threads, and may want to stay that way.
void forbid_marker_threads_in_child() {
  g_allows_markers = false;
  GC_parallel = static_cast<int>(auto_private_set_markers(zone(), 1));
}

void find_leaks_at_exit() {
  if (GC_find_leak != 0) collect(nullptr);
}

}  // namespace

void allow_marker_threads() {
  auto_zone_t* const started = zone();
  if (g_allows_markers.exchange(true)) return;
  poke(GC_parallel, static_cast<int>(auto_private_set_markers(started, g_markers)));
}

void apply_environment(auto_zone_t* new_zone) {
  if (const std::size_t most = size_from_environment("GC_MAXIMUM_HEAP_SIZE")) {
    g_maximum_heap_bytes = most;
  }
  auto_zone_set_heap_limit(new_zone, g_maximum_heap_bytes);
  const std::size_t initial = size_from_environment("GC_INITIAL_HEAP_SIZE");
  if (initial != 0 && !make_room(new_zone, initial)) {
    warn("GC Warning: ignoring GC_INITIAL_HEAP_SIZE=%lu, which is over the limit\n", initial);
  }
  if (const unsigned markers = count_from_environment("GC_MARKERS")) g_markers = markers;
  if (g_markers == 0) g_markers = count_from_environment("GC_NPROCS");
  pthread_atfork(nullptr, nullptr, forbid_marker_threads_in_child);
  if (std::getenv("GC_FIND_LEAK") != nullptr) GC_find_leak = 1;
  if (GC_find_leak != 0) std::atexit(find_leaks_at_exit);
  if (std::getenv("GC_DONT_GC") != nullptr) {
    ++GC_dont_gc;
    auto_collector_disable(new_zone);
  }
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
  if (bytes > SIZE_MAX - present || !make_room(zone(), present + bytes)) return 0;
  report_heap_size();
  return 1;
}

void GC_set_max_heap_size(Word bytes) {
  g_maximum_heap_bytes = bytes;
  if (auto_zone_t* started = g_zone) auto_zone_set_heap_limit(started, bytes);
}

// Turning interior pointers off saves the byte of padding. They still keep their blocks alive.
void GC_set_all_interior_pointers(int on) { GC_all_interior_pointers = on != 0; }
int GC_get_all_interior_pointers() { return GC_all_interior_pointers; }

void GC_set_no_dls(int on) {
  GC_no_dls = on;
  if (auto_zone_t* started = g_zone) auto_private_set_no_module_data_flag(started, &GC_no_dls);
}

int GC_get_no_dls() { return GC_no_dls; }
void GC_set_java_finalization(int on) { GC_java_finalization = on; }
int GC_get_java_finalization() { return GC_java_finalization; }

// The heap can hold no code.
int GC_get_pages_executable() { return 0; }

int GC_parallel = 0;
int GC_get_parallel() { return peek(GC_parallel); }
void GC_start_mark_threads() { allow_marker_threads(); }

void GC_set_markers_count(unsigned markers) {
  if (g_zone == nullptr) g_markers = markers;
}

}  // extern "C"
}  // namespace libauto::boehm
