// Boehm GC's figures about its heap and its collections.
#include <algorithm>
#include <cstdint>
#include <cstring>

#include "libauto/boehm/allocation.h"
#include "libauto/heap/size_classes.h"

namespace libauto::boehm {

extern "C" {
[[gnu::format(printf, 1, 2)]] void GC_printf(const char* format, ...);
Word GC_get_non_gc_bytes();
}

namespace {

auto_date_t microseconds_in_full_collections() {
  auto_statistics_t statistics{};
  auto_zone_statistics(zone(), &statistics);
  return statistics.total[0].total_duration;
}

constexpr auto_date_t kNotMeasuring = ~auto_date_t{0};
std::atomic<auto_date_t> g_microseconds_before_measuring{kNotMeasuring};

std::atomic<std::size_t> g_last_reclaimed_bytes{0};
std::atomic<std::size_t> g_earlier_reclaimed_bytes{0};

}  // namespace

void count_reclaimed_bytes(std::size_t bytes) {
  g_earlier_reclaimed_bytes += g_last_reclaimed_bytes.exchange(bytes);
}

extern "C" {

std::size_t GC_get_heap_size() { return figures().heap_bytes; }
std::size_t GC_get_free_bytes() { return figures().free_bytes; }
std::size_t GC_get_bytes_since_gc() { return figures().bytes_since_collection; }
std::size_t GC_get_expl_freed_bytes_since_gc() { return figures().freed_bytes_since_collection; }
std::size_t GC_get_total_bytes() { return figures().total_allocated_bytes; }
// Pages that go back to the system leave the heap altogether.
std::size_t GC_get_unmapped_bytes() { return 0; }

std::size_t GC_get_obtained_from_os_bytes() {
  const auto_private_figures now = figures();
  return std::max(now.ever_used_bytes, now.heap_bytes);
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

// The program's struct may be of an earlier or a later release. Fields that we lack become -1.
std::size_t GC_get_prof_stats(void* statistics, std::size_t bytes) {
  const auto_private_figures now = figures();
  const Word fields[] = {now.heap_bytes,
                         now.free_bytes,
                         GC_get_unmapped_bytes(),
                         now.bytes_since_collection,
                         now.total_allocated_bytes - now.bytes_since_collection,
                         GC_get_non_gc_bytes(),
                         peek(GC_gc_no),
                         static_cast<Word>(peek(GC_parallel)),
                         g_last_reclaimed_bytes,
                         g_earlier_reclaimed_bytes,
                         now.freed_bytes_since_collection,
                         GC_get_obtained_from_os_bytes()};
  const std::size_t filled = std::min(bytes, sizeof fields);
  std::memcpy(std::memset(statistics, 0xff, bytes), fields, filled);
  return filled;
}

[[gnu::alias("GC_get_prof_stats")]] std::size_t GC_get_prof_stats_unsafe(void*, std::size_t bytes);

// The size of the cell that a small request gets.
std::size_t GC_get_size_map_at(int bytes) {
  constexpr int kLargestSmallRequest = 2048;
  if (bytes < 0 || bytes > kLargestSmallRequest) return SIZE_MAX;
  return kSizeClasses[size_class_of(padded(bytes))].cell_bytes;
}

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

// The caller keeps collections out. This prints the blocks of each size; autogc shows the rest.
void GC_dump_named(const char* name) {
  if (name != nullptr) {
    GC_printf("***GC Dump %s\n", name);
  } else {
    GC_printf("***GC Dump collection #%lu\n", peek(GC_gc_no));
  }
  const auto_private_figures now = figures();
  GC_printf(
      "Heap: %zu bytes, of which %zu are free. %zu were allocated since the last collection.\n",
      now.heap_bytes, now.free_bytes, now.bytes_since_collection);
  struct Row {
    std::size_t blocks;
    std::size_t bytes;
  } rows[kSizeClassCount + 1] = {};
  auto_private_for_each_block(zone(), [&](const auto_private_block& block) {
    const bool is_large = block.bytes > format::kLargestCellBytes;
    Row& row = rows[is_large ? kSizeClassCount : size_class_of(block.bytes)];
    ++row.blocks;
    row.bytes += block.bytes;
  });
  for (unsigned size_class = 0; size_class < kSizeClassCount; ++size_class) {
    if (rows[size_class].blocks == 0) continue;
    GC_printf("%zu blocks of %u bytes\n", rows[size_class].blocks,
              kSizeClasses[size_class].cell_bytes);
  }
  const Row& large = rows[kSizeClassCount];
  GC_printf("%zu larger blocks, of %zu bytes in all\n", large.blocks, large.bytes);
}

void GC_dump() {
  zone();
  const Locked locked;
  GC_dump_named(nullptr);
}

}  // extern "C"
}  // namespace libauto::boehm
