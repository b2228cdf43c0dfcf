// Stopping threads with a signal, and reading the roots of those that are stopped.
#pragma once

#include "libauto/threads/monitor.h"
#include "libauto/threads/thread.h"

namespace libauto {

// Only with_world_stopped() makes one, so a function that takes it cannot be called outside a
// pause.
class WorldStopped {
 public:
  // The parked threads, and the caller if it is one of the zones'.
  void for_each_thread(FunctionRef<void(Thread&)> visit) const;

 private:
  friend bool with_world_stopped(std::uint32_t, Nanoseconds,
                                 FunctionRef<void(const WorldStopped&)>);
  explicit WorldStopped(std::uint32_t zone_mask) : zone_mask_(zone_mask) {}
  std::uint32_t zone_mask_;
};

inline constexpr std::uint32_t kAllZones = ~0U;

// A pause takes this before it takes the loader's lock, and fork() waits for it. Otherwise a child
// could inherit the loader's lock from a pause on another thread, and never get it back.
extern Monitor pause_gate;

// Call this before install_stop_signal(). It refuses a signal that cannot be caught, or that faults
// raise.
bool choose_stop_signal(std::uint64_t signal);
void install_stop_signal();
void unblock_stop_signal();

// A thread whose `is_held` a pause sets stays parked until it is released. This says whether the
// collector could go on without that thread: it must have nothing to do with any monitor.
bool can_be_held(const Thread& thread, const WorldStopped& world);
// Returns once another thread has released the caller.
void hold_this_thread();
// Returns whether any of those was held.
bool release_held_threads(FunctionRef<bool(const Thread&)> which);

// Parks the threads of those zones and runs `action`, which must not call malloc. Gives up, with a
// line that names the thread, if one keeps the signal blocked or `patience` runs out.
bool with_world_stopped(std::uint32_t zone_mask, Nanoseconds patience,
                        FunctionRef<void(const WorldStopped&)> action);

}  // namespace libauto
