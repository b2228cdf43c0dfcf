// What the files of the Boehm drop-in share: its one zone, which any call may be the first to need.
//
// The drop-in keeps no pointer to a block in its own variables, since a program can turn off the
// scanning of global data. Finalizers and the handlers of warnings and of a lack of memory may
// throw or jump, so it holds no lock while it calls those.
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
extern int GC_find_leak;
extern int GC_dont_gc;
extern int GC_parallel;
extern unsigned long GC_gc_no;
}

#pragma GCC visibility push(hidden)
namespace libauto::boehm {

using Word = unsigned long;

// The library's status codes.
enum Status : int { kSuccess = 0, kDuplicate = 1, kUnimplemented = 3, kNotFound = 4 };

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

// The "allocation lock" of libgc's interface. Here no allocation needs it, but a collection
// holds it for each pause, and it guards the drop-in's own tables. It may be taken again by its
// holder.
void take_lock();
void release_lock();
class Locked {
 public:
  Locked() { take_lock(); }
  Locked(const Locked&) = delete;
  ~Locked() { release_lock(); }
};

// messages.cpp

// Through the program's handler. `format` takes one Word.
void warn(const char* format, Word argument);
// To standard error, without malloc, so it may be called in a pause.
[[gnu::format(printf, 1, 2)]] void report(const char* format, ...);
// Tells the program's handler, and aborts.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char* format, ...);

// finalizers.cpp

// Runs the finalizers that are due, or tells a program that runs them itself.
void attend_to_finalizers();
// For a call that no finalizer makes: if one seems to be running, it has jumped out.
void forget_running_finalizer();

// threads.cpp

void register_this_thread();

// start() calls these once, before it publishes the zone.
void apply_environment(auto_zone_t* new_zone);
void set_up_events(auto_zone_t* new_zone);
void set_up_roots(auto_zone_t* new_zone);
void set_up_stack(auto_zone_t* new_zone);

// Each collection calls these with the lock held, in this order. The middle two are in its pause.
void ask_about_toggle_references();
void apply_static_roots_filter();
void check_blocks();
void count_reclaimed_bytes(std::size_t bytes);

// Collects unless `should_stop` says not to. That may be null for the program's usual function.
// Returns whether it collected.
bool collect(int (*should_stop)());
// As in libgc, no thread helps with marking until the program shows that it does not mind threads.
void allow_marker_threads();
// Tells the program's handler, if the heap's size is not what it last heard.
void report_heap_size();

// The collector's figures, counting room that the program asked for as free heap.
auto_private_figures figures();

}  // namespace libauto::boehm
#pragma GCC visibility pop
