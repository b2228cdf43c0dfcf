// Boehm GC's calls that start or hold off a collection, give it roots, and report on it.
#include <cstdint>

#include "libauto/boehm/drop_in.h"

namespace libauto::boehm {
namespace {

void collect(auto_collection_mode_t condition) {
  auto_collect(zone(), AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS | condition,
               nullptr);
  attend_to_finalizers();
}

auto_date_t microseconds_in_full_collections() {
  auto_statistics_t statistics{};
  auto_zone_statistics(zone(), &statistics);
  return statistics.total[0].total_duration;
}

constexpr auto_date_t kNotMeasuring = ~auto_date_t{0};
std::atomic<auto_date_t> g_microseconds_before_measuring{kNotMeasuring};

}  // namespace

extern "C" {

void GC_gcollect() { collect(0); }

void GC_gcollect_and_unmap() {
  collect(0);
  auto_zone_compact(zone(), AUTO_ZONE_COMPACT_NO_OPTIONS, nullptr, nullptr);
}

// A collection is never left half done, so there is never more to do.
int GC_collect_a_little() {
  collect(AUTO_COLLECT_IF_NEEDED);
  return 0;
}

void GC_disable() { auto_collector_disable(zone()); }
void GC_enable() { auto_collector_reenable(zone()); }
int GC_is_disabled() { return !auto_zone_is_enabled(zone()); }

void GC_add_roots(void* begin, void* end) { auto_private_add_root_range(zone(), begin, end); }
void GC_remove_roots(void* begin, void* end) {
  auto_private_remove_root_ranges(zone(), begin, end);
}
void GC_clear_roots() {
  auto_private_remove_root_ranges(zone(), nullptr, reinterpret_cast<void*>(UINTPTR_MAX));
}

std::size_t GC_get_heap_size() { return figures().heap_bytes; }
std::size_t GC_get_free_bytes() { return figures().free_bytes; }
std::size_t GC_get_bytes_since_gc() { return figures().bytes_since_collection; }
std::size_t GC_get_total_bytes() { return figures().total_allocated_bytes; }
Word GC_get_gc_no() { return figures().collections; }
// Pages that go back to the system leave the heap altogether.
std::size_t GC_get_unmapped_bytes() { return 0; }

// A program may call this before it has made its other settings, so it must not start the zone.
void GC_start_performance_measurement() {
  auto_date_t expected = kNotMeasuring;
  g_microseconds_before_measuring.compare_exchange_strong(
      expected, g_zone != nullptr ? microseconds_in_full_collections() : 0);
}

// In milliseconds.
unsigned long GC_get_full_gc_total_time() {
  const auto_date_t before = g_microseconds_before_measuring;
  return before == kNotMeasuring ? 0 : (microseconds_in_full_collections() - before) / 1000;
}

std::size_t GC_get_memory_use() {
  const auto_private_figures now = figures();
  return now.heap_bytes - now.free_bytes;
}

void GC_get_heap_usage_safe(Word* heap_bytes, Word* free_bytes, Word* unmapped_bytes,
                            Word* bytes_since_collection, Word* total_bytes) {
  const auto_private_figures now = figures();
  if (heap_bytes != nullptr) *heap_bytes = now.heap_bytes;
  if (free_bytes != nullptr) *free_bytes = now.free_bytes;
  if (unmapped_bytes != nullptr) *unmapped_bytes = GC_get_unmapped_bytes();
  if (bytes_since_collection != nullptr) *bytes_since_collection = now.bytes_since_collection;
  if (total_bytes != nullptr) *total_bytes = now.total_allocated_bytes;
}

}  // extern "C"
}  // namespace libauto::boehm
