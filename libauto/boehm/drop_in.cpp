// Starting the drop-in, and its lock.
#include "libauto/boehm/drop_in.h"

#include <pthread.h>

namespace libauto::boehm {
namespace {

constexpr std::size_t kNotStarted = 1;

auto_monitor_t* lock() {
  static auto_monitor_t* const monitor = auto_monitor_create("libgc: allocation lock");
  return monitor;
}

auto_zone_t* create_zone() {
  auto_zone_t* created = auto_zone_create_with_flags("libgc", AUTO_ZONE_PLAIN_STORES);
  if (created == nullptr) fail("cannot create a zone");
  // These are registered after the collector's own handlers, so fork() takes this lock first, as a
  // collection does.
  pthread_atfork(take_lock, release_lock, release_lock);
  auto_private_set_markers(created, 1);
  set_up_events(created);
  set_up_roots(created);
  set_up_stack(created);
  apply_environment(created);
  // These pair with the loads in zone() and base_of(), and with the one in has_chores().
  g_zone.store(created, std::memory_order_release);
  g_chores.store(auto_private_due_finalizers(created), std::memory_order_release);
  return created;
}

}  // namespace

std::atomic<auto_zone_t*> g_zone{nullptr};
std::atomic<const std::size_t*> g_chores{&kNotStarted};

auto_zone_t* start() {
  static auto_zone_t* const created = create_zone();
  return created;
}

void take_lock() { auto_monitor_enter(lock()); }
void release_lock() { auto_monitor_exit(lock()); }

extern "C" {

int GC_all_interior_pointers = 1;
int GC_no_dls = 0;
// We ignore this setting. What a finalizable block points to always outlives its finalizer here,
// which is safe whichever value the program wants.
int GC_java_finalization = 1;

void GC_init() { zone(); }
int GC_is_init_called() { return g_zone.load() != nullptr; }
// The version whose interface this is.
unsigned GC_get_version() { return 8 << 16 | 2 << 8 | 2; }

void GC_alloc_lock() { take_lock(); }
void GC_alloc_unlock() { release_lock(); }

// How a program safely turns the hidden pointer in a disappearing link back into a real one.
void* GC_call_with_alloc_lock(void* (*function)(void*), void* argument) {
  // The pointer is safe afterwards only if collections scan this thread.
  if (auto_zone_t* started = g_zone) auto_zone_register_thread(started);
  const Locked locked;
  return function(argument);
}

}  // extern "C"
}  // namespace libauto::boehm
