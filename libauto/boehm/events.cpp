// What the drop-in does at each step of a collection: it holds the lock, asks the program whether
// to go on, and tells the program's handlers.
#include <utility>

#include "libauto/boehm/drop_in.h"

namespace libauto::boehm {

using ResizeHandler = void (*)(Word heap_bytes);
extern "C" ResizeHandler GC_on_heap_resize;

namespace {

// The values of GC_EventType.
enum Event : int {
  kStart,
  kMarkStart,
  kMarkEnd,
  kReclaimStart,
  kReclaimEnd,
  kEnd,
  kBeforeStoppingWorld,
  kAfterStoppingWorld,
  kBeforeStartingWorld,
  kAfterStartingWorld,
  kThreadSuspended,
  kThreadResumed,
};

using StopFunction = int (*)();
using StartHandler = void (*)();
using EventHandler = void (*)(Event event);
using ThreadHandler = void (*)(Event event, void* thread);
using BlockHandler = void (*)(void* block);

int never_stop() { return 0; }

std::atomic<StopFunction> g_stop_function{never_stop};
std::atomic<StartHandler> g_start_handler{nullptr};
std::atomic<EventHandler> g_event_handler{nullptr};
std::atomic<ThreadHandler> g_thread_handler{nullptr};
std::atomic<BlockHandler> g_finalizer_handler{nullptr};
std::atomic<int> g_collects_only_on_request{0};

// Under the lock.
std::size_t g_reported_heap_bytes = 0;
std::size_t g_used_bytes_before = 0;

// A collection that the program asks for runs on the thread that asked. That thread leaves its stop
// function here for the collection to take.
[[gnu::tls_model("initial-exec")]] thread_local StopFunction g_stop_function_of_request = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local Word g_collections_by_this_thread = 0;

void tell(std::initializer_list<Event> events) {
  const EventHandler handler = g_event_handler;
  if (handler == nullptr) return;
  for (const Event event : events) handler(event);
}

std::size_t used_bytes() {
  const auto_private_figures now = figures();
  return now.heap_bytes - now.free_bytes;
}

bool is_refused(bool was_requested) {
  const StopFunction should_stop = std::exchange(g_stop_function_of_request, nullptr);
  if (peek(GC_dont_gc) != 0) return true;
  if (should_stop != nullptr) return should_stop() != 0;
  // Otherwise a request comes from an allocation that has run out of memory.
  return !was_requested && (g_collects_only_on_request != 0 || g_stop_function.load()() != 0);
}

// Programs expect their start handler before each call of their root callback: Crystal takes a lock
// in the one, and releases it in the other. So it is called for each pause of a collection.
bool may_pause(bool was_requested) {
  take_lock();
  report_heap_size();
  if (is_refused(was_requested)) {
    release_lock();
    return false;
  }
  tell({kStart});
  if (const StartHandler handler = g_start_handler) handler();
  ask_about_toggle_references();
  tell({kBeforeStoppingWorld});
  return true;
}

void pause_began() {
  apply_static_roots_filter();
  tell({kAfterStoppingWorld, kMarkStart});
}

void thread_paused(pthread_t thread, bool is_paused) {
  if (const ThreadHandler handler = g_thread_handler) {
    handler(is_paused ? kThreadSuspended : kThreadResumed, pointer_to(thread));
  }
}

void finalizer_is_due(void* block) {
  if (const BlockHandler handler = g_finalizer_handler) handler(block);
}

void marking_ended() {
  g_used_bytes_before = used_bytes();
  check_blocks();
  add(GC_gc_no, 1);
}

// The garbage is swept as threads allocate, so nothing happens between the two events about that.
void pause_ended(bool has_marking_ended) {
  tell({kAfterStartingWorld});
  if (has_marking_ended) {
    count_reclaimed_bytes(g_used_bytes_before - std::min(g_used_bytes_before, used_bytes()));
    tell({kReclaimStart, kReclaimEnd, kEnd});
    ++g_collections_by_this_thread;
  }
  release_lock();
}

constexpr CollectionObserver kObserver{
    // A handler may take it that the program stands still from the first event to the last.
    .needs_single_pause = [] { return g_event_handler != nullptr; },
    .may_pause = may_pause,
    .pause_began = pause_began,
    .thread_paused = thread_paused,
    .roots_are_traced = [] { tell({kMarkEnd}); },
    .finalizer_is_due = finalizer_is_due,
    .marking_ended = marking_ended,
    .pause_will_end = [] { tell({kBeforeStartingWorld}); },
    .pause_ended = pause_ended,
    .finalizer_cycle =
        [](void* block) {
          warn("GC Warning: Finalization cycle involving %p\n", address_of(block));
        },
};

}  // namespace

void set_up_events(auto_zone_t* new_zone) { auto_private_set_observer(new_zone, &kObserver); }

bool collect(StopFunction should_stop) {
  auto_zone_t* const started = zone();
  const Word before = g_collections_by_this_thread;
  g_stop_function_of_request = should_stop != nullptr ? should_stop : g_stop_function.load();
  auto_collect(started, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
  g_stop_function_of_request = nullptr;
  const bool has_collected = g_collections_by_this_thread != before;
  attend_to_finalizers();
  return has_collected;
}

void report_heap_size() {
  const ResizeHandler handler = peek(GC_on_heap_resize);
  if (handler == nullptr) return;
  const std::size_t bytes = figures().heap_bytes;
  const Locked locked;
  if (std::exchange(g_reported_heap_bytes, bytes) != bytes) handler(bytes);
}

extern "C" {

Word GC_gc_no = 0;
Word GC_get_gc_no() { return peek(GC_gc_no); }

ResizeHandler GC_on_heap_resize = nullptr;
void GC_set_on_heap_resize(ResizeHandler handler) { poke(GC_on_heap_resize, handler); }
ResizeHandler GC_get_on_heap_resize() { return peek(GC_on_heap_resize); }

void GC_set_stop_func(StopFunction function) { g_stop_function = function; }
StopFunction GC_get_stop_func() { return g_stop_function; }
void GC_set_start_callback(StartHandler handler) { g_start_handler = handler; }
StartHandler GC_get_start_callback() { return g_start_handler; }
void GC_set_on_collection_event(EventHandler handler) { g_event_handler = handler; }
EventHandler GC_get_on_collection_event() { return g_event_handler; }
void GC_set_on_thread_event(ThreadHandler handler) { g_thread_handler = handler; }
ThreadHandler GC_get_on_thread_event() { return g_thread_handler; }
void GC_set_await_finalize_proc(BlockHandler handler) { g_finalizer_handler = handler; }
BlockHandler GC_get_await_finalize_proc() { return g_finalizer_handler; }
void GC_set_disable_automatic_collection(int on) { g_collects_only_on_request = on; }
int GC_get_disable_automatic_collection() { return g_collects_only_on_request; }

}  // extern "C"
}  // namespace libauto::boehm
