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
constexpr unsigned kNotChosen = ~0U;

unsigned default_markers;
unsigned chosen_markers;  // By AUTO_MARKERS.
bool is_starting;
bool has_failed;  // The system has refused a thread.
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

unsigned start_helpers(unsigned markers) {
  LIBAUTO_ASSERT(!has_stopped_world());
  // These two are worked out once. A race only makes two threads store the same values.
  if (peek(default_markers) == 0) {
    poke(chosen_markers,
         std::min<std::uint64_t>(number_from_environment("AUTO_MARKERS", kNotChosen), kNotChosen));
    publish(default_markers, std::min(usable_processors(), kMostMarkersByDefault));
  }
  // The load pairs with the publish above, so `chosen_markers` is set by then.
  if (const unsigned suitable = load(default_markers); markers == 0) markers = suitable;
  if (peek(chosen_markers) != kNotChosen) markers = peek(chosen_markers);
  const unsigned wanted = std::clamp(markers, 1U, kMostMarkers) - 1;
  // This only chooses who starts them. Another caller makes do with those that are running so far.
  if (peek(helper_count) < wanted && !peek(has_failed) &&
      compare_and_swap(is_starting, false, true)) {
    while (peek(helper_count) < wanted &&
           start_thread(format::Role::kMarker, "auto marker", kStackBytes, run_helper, nullptr)) {
      add(helper_count, 1);
    }
    poke(has_failed, peek(helper_count) < wanted);
    publish(is_starting, false);
  }
  // The count orders nothing: a helper gets its work under the monitor.
  return std::min(peek(helper_count), wanted);
}

void invite_helpers(MarkPool& pool, unsigned count) {
  if (count == 0) return;
  const DataLock lock(helpers_monitor);
  invited_pool = &pool;
  invitations = count;
  helpers_monitor.notify_all();
}

void forget_helpers_in_child() {
  is_starting = has_failed = false;
  default_markers = helper_count = invitations = 0;
}

}  // namespace libauto
