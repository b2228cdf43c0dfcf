// A Zone holds the parts of one heap, and a Mutator holds one thread's state in one zone. Neither
// has logic of its own. A zone is never destroyed.
#pragma once

#include "auto_zone.h"
#include "libauto/collect/backlog.h"
#include "libauto/collect/cycle.h"
#include "libauto/collect/finalizer_watch.h"
#include "libauto/collect/mark_pool.h"
#include "libauto/collect/marker.h"
#include "libauto/collect/nursery.h"
#include "libauto/collect/observer.h"
#include "libauto/collect/policy.h"
#include "libauto/collect/pushes.h"
#include "libauto/collect/scheduler.h"
#include "libauto/collect/statistics.h"
#include "libauto/collect/work_array.h"
#include "libauto/heap/freed_cells.h"
#include "libauto/heap/thread_cache.h"
#include "libauto/references/class_table.h"
#include "libauto/references/tables.h"

namespace libauto {

// How the collector learns which pointers the program has changed.
enum class WriteTracking : std::uint8_t {
  kNone,         // It does not, so each collection marks the whole heap in one pause.
  kPages,        // The kernel tells it, where that one pause would be long: see page_tracking.h.
  kPagesAlways,  // The same for any heap, and for collections that the program asks for.
  kBarriers,     // The program calls a barrier for each store: see barrier.h.
};

// The memory that is a root without being registered. Stacks and registers always are.
struct ImplicitRoots {
  bool module_data = false;     // The writable segments of the program and its libraries.
  bool thread_storage = false;  // thread_local variables and pthread_setspecific values.
};

// Set when the zone is made.
struct Settings {
  // The API and the published format have one flag, kPlain, for both of these. The collector reads
  // that flag only to set them.
  WriteTracking write_tracking = WriteTracking::kBarriers;
  ImplicitRoots roots;

  bool aborts_on_resurrection = true;
  bool logs_retain_counts = false;
  std::size_t stress_interval = 0;  // Allocations between collections; 1 to scale with the heap.
  std::size_t exhaustive_limit = 8;
  std::size_t duty_cycle_percent = 25;
};

struct Zone : format::ZoneRecord {
  explicit Zone(const format::ZoneRecord& record) : ZoneRecord(record) {}

  auto_zone_t* handle() { return reinterpret_cast<auto_zone_t*>(this); }
  std::uint32_t thread_mask() const { return thread_mask_of(number); }
  bool has(format::ZoneFlag flag) const { return (peek(flags) & flag) != 0; }
  void set(format::ZoneFlag flag, bool value) {
    value ? __atomic_or_fetch(&flags, flag, __ATOMIC_RELAXED)
          : __atomic_and_fetch(&flags, ~flag, __ATOMIC_RELAXED);
  }
  // Whether stores need work, and so whether cards and local blocks are in use.
  bool has_barriers() const { return settings.write_tracking == WriteTracking::kBarriers; }
  // A plain zone calls its layout callback only in pauses.
  bool may_track_pages() const {
    return (settings.write_tracking == WriteTracking::kPages || always_tracks_pages()) &&
           peek(control.layout_for_address) == nullptr &&
           (observer == nullptr || !observer->needs_single_pause());
  }
  bool always_tracks_pages() const {
    return settings.write_tracking == WriteTracking::kPagesAlways;
  }
  bool logs(auto_log_mask_t topic) const { return (peek(control.log) & topic) != 0; }
  format::Phase current_phase() const { return peek(phase); }
  bool is_marking() const { return current_phase() == format::Phase::kMarking; }
  // The life of a block that becomes global now. With barriers, one that does so during marking
  // survives it.
  Life global_life() const {
    return is_marking() && has_barriers() ? static_cast<Life>(marked_life) : format::kYoung;
  }

  // While not 0, every store takes the slow path: the zone is marking, or finalizers are running.
  std::uint32_t barrier_watchers = 0;
  bool has_local_blocks = false;
  bool has_retained_blocks = false;
  bool has_unbarriered_blocks = false;
  bool defers_finalizers = false;
  // Not exact. A waiter reads it to see that finalizers make progress.
  std::size_t finalizer_calls = 0;
  const int* no_module_data = nullptr;
  const CollectionObserver* observer = nullptr;  // Set before the zone's first collection.
  // How many threads may mark, the one that collects included. 0 leaves that to the collector.
  unsigned most_markers = 0;
  Settings settings;
  auto_collection_control_t control{};

  Space space{*this};
  ReferenceTables references{*this};
  ClassTable classes{*this, control};
  // Garbage that a finalizer retained (false) or stored (true). Under the references' monitor.
  Map<Address, bool> resurrected;
  MarkPool mark_pool{*this};
  Policy policy{*this};
  Statistics statistics{*this};
  FinalizerWatch finalizer_watch{*this};
  Backlog backlog{*this};
  Cycle cycle{*this};
  Pushes pushes{*this, *this, cycle.marker()};
  Scheduler scheduler{*this};

 private:
  friend class Cycle;  // Only Cycle::set_phase() writes the phase.
  using ZoneRecord::phase;
};

inline Zone& zone_of(auto_zone_t* handle) { return *reinterpret_cast<Zone*>(handle); }
inline Zone* zone_numbered(std::uint32_t number) {
  return number == 0 ? nullptr : pointer_to<Zone>(load(published.zones[number - 1]));
}

template <typename Visit>
void for_each_zone(const Visit& visit) {
  for (std::uint32_t number = 1; number <= format::kMaxZones; ++number) {
    if (Zone* zone = zone_numbered(number)) visit(*zone);
  }
}

// A Mutator is used only by its own thread in a Busy section, or by a pause of its zone.
struct Mutator {
  Mutator(Zone& its_zone, Thread& its_thread)
      : cache(its_zone.space, its_thread, its_zone.has(format::kStress)),
        zone(its_zone),
        thread(its_thread) {}

  ThreadCache cache;
  FreedCells freed_cells;
  Zone& zone;
  Thread& thread;

  // The bytes that the thread has made global since its last report to the policy, less those it
  // has freed.
  std::int64_t unreported_bytes = 0;
  std::size_t unreported_freed_bytes = 0;  // Those that it has freed, which the above is net of.
  // How much of the first is in blocks that a runtime has made retained, and will free explicitly.
  std::int64_t unreported_retained_bytes = 0;
  std::size_t unreported_cards = 0;
  Nursery nursery;
  std::size_t stress_count = 0;
  Nanoseconds last_paced = 0;  // When it last chose how many objects to take at a time.

  WorkArray work;
  EnlivenQueue enlivened;
  Marker* marker =
      nullptr;  // Made when the thread first assists. A fiber's stack has no room for it.
  format::Table condemned_record{};
  Table<Address> condemned{condemned_record};
};

}  // namespace libauto
