// Private entry points: what a language's runtime does with threads and their stacks.
#include <sched.h>

#include "libauto/api/runtime_support.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/process.h"
#include "libauto/os/at_scope_exit.h"
#include "libauto/os/x86_64/entry_points.h"

using namespace libauto;

namespace {

void leave_heap(const format::SavedRegisters* caller) {
  recent_zone = {};  // The fast path of allocation goes by this alone.
  go_away(caller);
}

bool is_meant(const Thread& thread, pthread_t which) {
  return which != 0 ? thread.pthread == which : &thread != this_thread;
}

}  // namespace

bool auto_private_thread_is_registered(auto_zone_t* zone) {
  const Thread& thread = away_thread != nullptr ? *away_thread : *this_thread;
  return thread.mutators[zone_of(zone).number] != nullptr;
}

int auto_private_stop_signal() {
  start_collector();
  return static_cast<int>(published.stop_signal);
}

void auto_private_set_stack_end_slot(auto_zone_t* zone, void* const* slot) {
  Mutator& mutator = mutator_for(zone_of(zone));
  end_local_blocks(mutator);
  publish(mutator.thread.stack_end_slot, address_of(slot));
}

extern "C" [[gnu::used]] void* libauto_call_away(const format::SavedRegisters* caller,
                                                 void* (*function)(void*), void* argument) {
  if (this_thread == &no_thread || is_frozen()) return function(argument);
  leave_heap(caller);
  const AtScopeExit at_end([] { come_back(); });
  return function(argument);
}
LIBAUTO_ENTRY_SAVING_REGISTERS(auto_private_call_away, libauto_call_away);

void* auto_private_call_back(void* (*function)(void*), void* argument) {
  if (away_thread == nullptr) return function(argument);
  const auto* caller = pointer_to<const format::SavedRegisters>(away_thread->saved_registers);
  come_back();
  const AtScopeExit at_end([&] { leave_heap(caller); });
  return function(argument);
}

bool auto_private_hold_threads(auto_zone_t* handle, pthread_t which) {
  Zone& zone = zone_of(handle);
  if (which == pthread_self()) {
    hold_this_thread();
    return true;
  }
  for (;; sched_yield()) {
    bool has_found = false;
    bool can_hold = true;
    zone.scheduler.between_collections([&] {
      with_world_stopped(zone.thread_mask(), kForever, [&](const WorldStopped& world) {
        world.for_each_thread([&](const Thread& thread) {
          if (!is_meant(thread, which)) return;
          has_found = true;
          can_hold = can_hold && (thread.is_held || can_be_held(thread, world));
        });
        world.for_each_thread(
            [&](Thread& thread) { thread.is_held |= can_hold && is_meant(thread, which); });
      });
    });
    if (can_hold) return has_found;
  }
}

bool auto_private_release_threads(FunctionRef<bool(pthread_t)> which) {
  current_thread();
  return release_held_threads([&](const Thread& thread) { return which(thread.pthread); });
}
