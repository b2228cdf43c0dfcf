// Every lock is a monitor: recursive, with a condition, named, and listed where `gc locks` finds
// it.
//
// The collector's monitors, in the order in which they may be taken:
//   zones, a zone's scheduler                        Lock; never in a pause or a Busy section
//   pause gate, the loader's lock, thread registry   Lock; a pause holds all three
//   a zone's references, classes, marking, spans     DataLock
//   marker threads, types, log, sites, arena, metadata  DataLock
#pragma once

#include <cstdio>

#include "libauto/format/threads.h"
#include "libauto/os/assertions.h"
#include "libauto/os/waiting.h"
#include "libauto/threads/thread.h"

namespace libauto {

class Monitor : public format::MonitorRecord {
 public:
  constexpr explicit Monitor(const char* label) : MonitorRecord{} {
    for (std::size_t index = 0; label[index] != '\0'; ++index) name[index] = label[index];
  }
  Monitor(const char* zone_name, const char* label) : MonitorRecord{} {
    std::snprintf(name, sizeof name, "%.32s: %s", zone_name, label);
    add_to_pool();
  }
  Monitor(const Monitor&) = delete;

  // Once for each monitor that was made with a plain label.
  void add_to_pool();

  void enter() { try_enter_for(kForever); }
  bool try_enter_for(Nanoseconds timeout);
  void leave();  // Not "exit", or `break exit` would stop here.
  // Gives waiting threads a chance to enter. A loop that leaves and enters again at once would
  // otherwise starve them.
  void let_others_in() const;
  bool is_held_by_caller() const { return (peek(owner) & format::kOwnerMask) == current_os_id(); }

  // Both need the monitor held. A wait may end early.
  void wait(Nanoseconds timeout = kForever);
  void notify_all();

 private:
  bool enter_contended(std::uint32_t self, Nanoseconds timeout);
};

void for_each_monitor(FunctionRef<void(Monitor&)> visit);
// Whether the calling thread is in the middle of the collector's work. It can be if this call comes
// from a signal handler, a callback or a debugger.
bool is_inside_collector();
// Call this in a forked child. Its one thread has a new id, and nobody waits for a monitor any
// more.
void pass_monitors_to_child(std::uint32_t parent_os_id, std::uint32_t child_os_id);

// Locks a monitor whose holder may be parked.
class Lock {
 public:
  explicit Lock(Monitor& monitor) : monitor_(monitor) {
    LIBAUTO_ASSERT(
        !is_busy());  // The monitor's holder may be parked, or be waiting for us to park.
    monitor_.enter();
  }
  Lock(const Lock&) = delete;
  ~Lock() { monitor_.leave(); }

 private:
  Monitor& monitor_;
};

// Leaves a monitor for a scope.
class Unlock {
 public:
  explicit Unlock(Monitor& monitor) : monitor_(monitor) { monitor_.leave(); }
  ~Unlock() { monitor_.enter(); }

 private:
  Monitor& monitor_;
};

// Locks a monitor that a pause may need too. The holder is in a Busy section, so it cannot be
// parked with the monitor held.
class DataLock {
 public:
  explicit DataLock(Monitor& monitor)
      : busy_(current_thread(), format::kUpdatingTables), monitor_(monitor) {
    monitor_.enter();
  }
  ~DataLock() { monitor_.leave(); }

 private:
  Busy busy_;
  Monitor& monitor_;
};

}  // namespace libauto
