#include "libauto/collect/marker_threads.h"

#include <algorithm>

#include "libauto/os/assertions.h"
#include "libauto/os/environment.h"

namespace libauto {

constinit Monitor helpers_monitor("marker threads");

namespace {

constexpr std::size_t kStackBytes = 256 * kKiB;  // A Marker, and the program's layout callback.
constexpr unsigned kMostMarkersByDefault = 8;
constexpr unsigned kMostMarkers = 64;

bool started;
unsigned helper_count;
// Under helpers_monitor.
MarkPool* invited_pool;
unsigned invitations;

void run_helper(void*) {
  for (;;) {
    MarkPool* pool = nullptr;
    {
      const Lock lock(helpers_monitor);
      while (invitations == 0) helpers_monitor.wait();
      --invitations;
      pool = invited_pool;
    }
    pool->help();
  }
}

}  // namespace

unsigned start_helpers() {
  LIBAUTO_ASSERT(!has_stopped_world());
  // This only chooses who starts them. Another caller makes do with those that are running so far.
  if (compare_and_swap(started, false, true)) {
    const std::uint64_t markers = std::min<std::uint64_t>(
        kMostMarkers, number_from_environment(
                          "AUTO_MARKERS", std::min(usable_processors(), kMostMarkersByDefault)));
    while (helper_count + 1 < markers &&
           start_thread(format::Role::kMarker, "auto marker", kStackBytes, run_helper, nullptr)) {
      add(helper_count, 1);
    }
  }
  return peek(helper_count);
}

// The count orders nothing: a helper gets its work under the monitor.
unsigned running_helpers() { return peek(helper_count); }

void invite_helpers(MarkPool& pool, unsigned count) {
  if (count == 0) return;
  const DataLock lock(helpers_monitor);
  invited_pool = &pool;
  invitations = count;
  helpers_monitor.notify_all();
}

void forget_helpers_in_child() {
  started = false;
  helper_count = invitations = 0;
}

}  // namespace libauto
