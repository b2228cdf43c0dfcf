// What the files of the Boehm drop-in share: its one zone, which any call may be the first to need.
//
// The drop-in keeps no pointer to a block in its own variables, since a program can turn off the
// scanning of global data. It holds no lock while it calls the program, which may throw.
#pragma once

#include <atomic>
#include <cstddef>

#include "libauto/api/runtime_support.h"

// Programs assign to these directly, and the loader may have moved them into the program's own
// data. So read each when it is needed, and always by its exported name.
extern "C" {
extern int GC_all_interior_pointers;
extern int GC_no_dls;
extern int GC_java_finalization;
}

#pragma GCC visibility push(hidden)
namespace libauto::boehm {

using Word = unsigned long;

// The library's status codes.
enum Status : int { kSuccess = 0, kDuplicate = 1, kUnimplemented = 3 };

extern std::atomic<auto_zone_t*> g_zone;
// Points at a number that is 0 when an allocation has nothing else to do first: the count of due
// finalizers, or a constant 1 until the zone exists. Its release store publishes g_zone.
extern std::atomic<const std::size_t*> g_chores;

auto_zone_t* start();

inline auto_zone_t* zone() {
  auto_zone_t* started = g_zone.load(std::memory_order_acquire);
  return started != nullptr ? started : start();
}

inline bool has_chores() {
  return __atomic_load_n(g_chores.load(std::memory_order_acquire), __ATOMIC_RELAXED) != 0;
}

// Through the program's handler. `format` takes one Word.
void warn(const char* format, Word argument);

// Runs the finalizers that are due, or tells a program that runs them itself.
void attend_to_finalizers();

// Called once, by start(), before the zone is published.
void apply_environment(auto_zone_t* new_zone);

// The collector's figures, counting room that the program asked for as free heap.
auto_private_figures figures();

}  // namespace libauto::boehm
#pragma GCC visibility pop
