// Boehm GC's calls that start or hold off a collection.
#include "libauto/boehm/drop_in.h"

namespace libauto::boehm {
namespace {

std::atomic<int> g_always_unmaps{0};

void unmap_free_pages() {
  auto_zone_compact(zone(), AUTO_ZONE_COMPACT_NO_OPTIONS, nullptr, nullptr);
  report_heap_size();
}

}  // namespace

extern "C" {

void GC_gcollect() {
  collect(nullptr);
  if (g_always_unmaps != 0) unmap_free_pages();
}

void GC_gcollect_and_unmap() {
  collect([] { return 0; });
  unmap_free_pages();
}

int GC_try_to_collect(int (*should_stop)()) { return collect(should_stop); }

int GC_collect_a_little() {
  const bool has_more = auto_private_collect_a_little(zone());
  attend_to_finalizers();
  return has_more;
}

void GC_set_force_unmap_on_gcollect(int on) { g_always_unmaps = on; }
int GC_get_force_unmap_on_gcollect() { return g_always_unmaps; }

// Each collection reads this first, because old programs assign to it.
int GC_dont_gc = 0;

// The zone is told too. It waits for a collection that has begun, and an inspector can see why the
// heap grows.
void GC_disable() {
  add(GC_dont_gc, 1);
  auto_collector_disable(zone());
}

void GC_enable() {
  auto_collector_reenable(zone());
  for (int count = peek(GC_dont_gc); count > 0; count = peek(GC_dont_gc)) {
    if (compare_and_swap(GC_dont_gc, count, count - 1)) break;
  }
}

int GC_is_disabled() { return peek(GC_dont_gc) != 0; }

}  // extern "C"
}  // namespace libauto::boehm
