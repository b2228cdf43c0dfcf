// What a language's runtime, such as the Boehm drop-in, needs beyond the public API. Exported, but
// not public. A call that needs the calling thread to be registered does that without a log line.
#pragma once

#include <pthread.h>

#include "auto_zone.h"
#include "libauto/collect/observer.h"
#include "libauto/format/tables.h"
#include "libauto/os/function_ref.h"
#include "libauto/references/scan_rules.h"

extern "C" {
#pragma GCC visibility push(default)

// Blocks.

// As auto_zone_allocate_object, logged as a call from `site`. `memory_type` may include
// AUTO_RETAINED_BLOCK_TYPE. Small blocks are zeroed, and so are large scanned ones.
void* auto_private_allocate(auto_zone_t* zone, size_t size, auto_memory_type_t memory_type,
                            const void* site);
// The same, but always zeroed. `alignment` is a power of two up to a page, and `type` may be 0.
void* auto_private_allocate_typed(auto_zone_t* zone, size_t size, size_t alignment,
                                  auto_memory_type_t memory_type, uint16_t type, const void* site);
// Stores in `*list` up to `most` blocks of a plain zone, linked through their first words. That is
// null only if not even one can be had. Each block is linked in before a collection can miss it.
void auto_private_allocate_list(auto_zone_t* zone, size_t size, auto_memory_type_t memory_type,
                                uint16_t type, size_t most, void** list, const void* site);
// Frees a block at once, whatever its retain count. Ignores a non-block.
void auto_private_free(auto_zone_t* zone, void* block, const void* site);
// Returns the number of a new type that has no name. `rule` may be null. Its blocks are scanned by
// the rule if they are allocated as AUTO_MEMORY_ALL_POINTERS.
uint16_t auto_private_add_type(auto_zone_t* zone, const libauto::ScanRule* rule);
uint16_t auto_private_type_of(auto_zone_t* zone, const void* block);
bool auto_private_is_in_span(auto_zone_t* zone, const void* pointer);
// Turns the allocation log on, unless it is on.
void auto_private_log_allocations();

struct auto_private_block {
  void* address;
  size_t bytes;
  uint16_t type;
  bool is_marked;
};
// In a pause, or while the caller keeps collections from beginning.
void auto_private_for_each_block(auto_zone_t* zone,
                                 libauto::FunctionRef<void(const auto_private_block&)> visit);
// Whether the collection under way, or else the last one, has marked the block.
bool auto_private_is_marked(auto_zone_t* zone, const void* block);

// Roots.

// Ranges that are scanned conservatively. Removing drops those that lie wholly in the given one.
void auto_private_add_root_range(auto_zone_t* zone, void* begin, void* end);
void auto_private_remove_root_ranges(auto_zone_t* zone, void* begin, void* end);
// No word of an excluded range is a root as part of a module's data or of a root range.
void auto_private_exclude_range(auto_zone_t* zone, const void* begin, const void* end);
// Excludes the parts of the range that are in no root range at present.
void auto_private_exclude_module_data(auto_zone_t* zone, const void* begin, const void* end);
void auto_private_clear_exclusions(auto_zone_t* zone);
// While `*flag` is not 0, modules' data is no root. It is read now, and at each collection.
void auto_private_set_no_module_data_flag(auto_zone_t* zone, const int* flag);

// Each pause that marks calls the function in `*variable`, unless that is null or `idle`.
void auto_private_set_root_callback(auto_zone_t* zone, void (*const* variable)(), void (*idle)());
// For the root callback and for mark procedures: see collect/pushes.h. `slot` may be null.
void auto_private_push(auto_zone_t* zone, const void* value, const void* slot);
void auto_private_push_range(auto_zone_t* zone, const void* begin, const void* end);
void auto_private_keep_unscanned(auto_zone_t* zone, const void* block);

// Finalizers and links.

// Replaces the block's finalizer, and returns the old one through the pointers that are not null.
// A null `function` removes it. Finalizers that are due run in auto_zone_run_finalizers.
using auto_private_finalizer_t = void (*)(void* block, void* data);
void auto_private_set_finalizer(auto_zone_t* zone, void* block, auto_private_finalizer_t function,
                                void* data, libauto::format::FinalizerOrder order,
                                auto_private_finalizer_t* old_function, void** old_data);
// Points at the count of finalizers that are due, for a cheap poll.
const size_t* auto_private_due_finalizers(auto_zone_t* zone);
// Whether or not their blocks are alive. Returns how many are due now.
size_t auto_private_make_all_finalizers_due(auto_zone_t* zone);
// Says that the calling thread has jumped out of auto_zone_run_finalizers.
void auto_private_finalizer_was_left();

// `*slot` becomes 0 when `block` dies. `form` is one of the opaque ones. A null `block` cancels.
// Returns whether the slot was registered in that form before.
bool auto_private_set_disappearing_link(auto_zone_t* zone, void** slot, const void* block,
                                        libauto::format::WeakForm form);
// Moves the registration, and changes the contents of neither slot.
enum class auto_private_move { kMoved, kOccupied, kNotFound };
auto_private_move auto_private_move_disappearing_link(auto_zone_t* zone, void** from, void** to,
                                                      libauto::format::WeakForm form);

// Collections.

// Call this before the zone can collect. The observer must last.
void auto_private_set_observer(auto_zone_t* zone, const libauto::CollectionObserver* observer);
// Does what an allocation that needs more memory would do first, or takes a step of a collection
// that is under way. Returns whether more steps are left.
bool auto_private_collect_a_little(auto_zone_t* zone);
// No automatic collection until the heap holds this much.
void auto_private_set_minimum_heap(auto_zone_t* zone, size_t bytes);
// How many threads may mark, or 0 for a number that suits the machine. It starts those that help
// the collecting thread, and returns how many those are.
unsigned auto_private_set_markers(auto_zone_t* zone, unsigned markers);

struct auto_private_figures {
  size_t heap_bytes;  // In spans, and free but not yet returned to the system.
  size_t free_bytes;
  size_t bytes_since_collection;
  size_t freed_bytes_since_collection;  // Explicitly. Other threads report theirs late.
  size_t total_allocated_bytes;
  size_t ever_used_bytes;
  libauto::Range arena;  // All blocks will lie in it.
};
// This is cheap, because it counts whole spans and not blocks.
void auto_private_get_figures(auto_zone_t* zone, auto_private_figures* figures);

// Threads.

bool auto_private_thread_is_registered(auto_zone_t* zone);
int auto_private_stop_signal();
// The program keeps in `*slot` the end of the stack that the calling thread runs on. The slot must
// last as long as the thread.
void auto_private_set_stack_end_slot(auto_zone_t* zone, void* const* slot);
// Calls a function that does not touch the heap. Pauses neither signal the thread nor scan that
// function's frames. If it does call the collector, the thread is back until the function returns.
void* auto_private_call_away(void* (*function)(void*), void* argument);
// From inside such a function, calls one that may touch the heap.
void* auto_private_call_back(void* (*function)(void*), void* argument);
// Parks one thread of the zone until it is released, or all but the caller if `which` is 0.
// Collections go on meanwhile. Returns whether there was such a thread.
bool auto_private_hold_threads(auto_zone_t* zone, pthread_t which);
// Returns whether any of those was held.
bool auto_private_release_threads(libauto::FunctionRef<bool(pthread_t)> which);

#pragma GCC visibility pop
}
