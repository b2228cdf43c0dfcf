// Whether to collect when the program asks "if needed": by the threshold, or by the program's own
// resource trackers.
#include <algorithm>
#include <cstring>

#include "libauto/collect/zone.h"
#include "libauto/os/log.h"

namespace libauto {
namespace {

constexpr Nanoseconds kPollInterval = 10 * kMillisecond;

}  // namespace

Request Scheduler::poll() {
  Vector<Tracker> trackers;
  {
    const Lock lock(monitor);
    const Nanoseconds time = now();
    if (!is_enabled() || time - last_poll_ < kPollInterval) return Request::kNone;
    last_poll_ = time;
    if (turn_ == nullptr && time >= rest_until_ &&
        zone_.policy.bytes_since_collection() > peek(zone_.control.collection_threshold)) {
      return Request::kRatio;
    }
    trackers = trackers_;
  }
  const Thawed thawed;
  for (const Tracker& tracker : trackers) {
    if (tracker.should_collect(tracker.context) == 0) continue;
    if (zone_.logs(AUTO_LOG_COLLECTIONS)) {
      log_line("%s: \"%s\" asks for a collection", zone_.name, tracker.name.data());
    }
    return Request::kFull;
  }
  return Request::kNone;
}

void Scheduler::add_tracker(const char* name, boolean_t (*should_collect)(void*), void* context) {
  const Lock lock(monitor);
  remove_tracker(name);
  trackers_.push_back({{name, name + std::strlen(name) + 1}, should_collect, context});
}

void Scheduler::remove_tracker(const char* name) {
  const Lock lock(monitor);
  std::erase_if(trackers_, [&](const Tracker& tracker) {
    return std::strcmp(tracker.name.data(), name) == 0;
  });
}

}  // namespace libauto
