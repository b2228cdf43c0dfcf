// Entry points: the program's own monitors.
#include <cstdio>

#include "libauto/collect/process.h"
#include "libauto/os/log.h"

using namespace libauto;

namespace {

struct ProgramMonitor : Monitor {
  ProgramMonitor() : Monitor("") { belongs_to_program = 1; }
  ProgramMonitor* next_unused = nullptr;
};

ProgramMonitor* unused_monitors;  // Under zones_monitor.

ProgramMonitor& monitor_of(auto_monitor_t* handle) {
  current_thread();  // So that `gc threads` can say what this one waits for.
  return *reinterpret_cast<ProgramMonitor*>(handle);
}

boolean_t if_held(auto_monitor_t* handle, const char* call, void (*action)(Monitor&)) {
  Monitor& monitor = monitor_of(handle);
  if (!monitor.is_held_by_caller()) {
    log_line("%s: thread %u has not entered monitor \"%s\"", call, current_os_id(), monitor.name);
    return false;
  }
  action(monitor);
  return true;
}

}  // namespace

auto_monitor_t* auto_monitor_create(const char* name) {
  start_collector();
  const Lock lock(zones_monitor);
  ProgramMonitor* monitor = unused_monitors;
  if (monitor != nullptr) {
    unused_monitors = monitor->next_unused;
    monitor->acquisitions = monitor->contentions = monitor->waited_nanoseconds = 0;
  } else {
    monitor = make_metadata<ProgramMonitor>();
    monitor->add_to_pool();
  }
  std::snprintf(monitor->name, sizeof monitor->name, "%s",
                name != nullptr && *name != '\0' ? name : "unnamed");
  return reinterpret_cast<auto_monitor_t*>(monitor);
}

boolean_t auto_monitor_destroy(auto_monitor_t* handle) {
  if (handle == nullptr) return true;
  ProgramMonitor& monitor = monitor_of(handle);
  const Lock lock(zones_monitor);
  // The load pairs with Monitor::leave(): the last holder has finished with the monitor.
  if (monitor.name[0] == '\0' || load(monitor.owner) != 0) {
    log_line("auto_monitor_destroy: monitor \"%s\" is held, or already destroyed", monitor.name);
    return false;
  }
  monitor.name[0] = '\0';
  monitor.next_unused = std::exchange(unused_monitors, &monitor);
  return true;
}

void auto_monitor_enter(auto_monitor_t* monitor) { monitor_of(monitor).enter(); }

boolean_t auto_monitor_try_enter(auto_monitor_t* monitor) {
  return monitor_of(monitor).try_enter_for(0);
}

boolean_t auto_monitor_exit(auto_monitor_t* monitor) {
  return if_held(monitor, __func__, [](Monitor& held) { held.leave(); });
}

boolean_t auto_monitor_wait(auto_monitor_t* monitor) {
  return if_held(monitor, __func__, [](Monitor& held) { held.wait(); });
}

boolean_t auto_monitor_notify_all(auto_monitor_t* monitor) {
  return if_held(monitor, __func__, [](Monitor& held) { held.notify_all(); });
}
