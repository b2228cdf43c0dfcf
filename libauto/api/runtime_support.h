// What the Boehm drop-in needs beyond the public API. Exported, but not public. Each call registers
// the calling thread without a log line.
#pragma once

#include "auto_zone.h"
#include "libauto/format/tables.h"

extern "C" {
#pragma GCC visibility push(default)

// As auto_zone_allocate_object, logged as a call from `site`. `memory_type` may include
// AUTO_RETAINED_BLOCK_TYPE. Small blocks are zeroed, and so are large scanned ones.
void* auto_private_allocate(auto_zone_t* zone, size_t size, auto_memory_type_t memory_type,
                            const void* site);
// Up to `most` scanned blocks of a plain zone, linked through their first words. Null only if not
// even one can be had.
void* auto_private_allocate_list(auto_zone_t* zone, size_t size, size_t most, const void* site);
// Frees a block at once, whatever its retain count. Ignores a non-block.
void auto_private_free(auto_zone_t* zone, void* block, const void* site);

// Ranges that are scanned conservatively. Removing drops those that lie wholly in the given one.
void auto_private_add_root_range(auto_zone_t* zone, void* begin, void* end);
void auto_private_remove_root_ranges(auto_zone_t* zone, void* begin, void* end);
// While `*flag` is not 0, modules' data is no root. It is read now, and at each collection.
void auto_private_set_no_module_data_flag(auto_zone_t* zone, const int* flag);

// Replaces the block's finalizer, and returns the old one through the pointers that are not null.
// A null `function` removes it. Finalizers that are due run in auto_zone_run_finalizers.
using auto_private_finalizer_t = void (*)(void* block, void* data);
void auto_private_set_finalizer(auto_zone_t* zone, void* block, auto_private_finalizer_t function,
                                void* data, libauto::format::FinalizerOrder order,
                                auto_private_finalizer_t* old_function, void** old_data);
// A block that reaches itself by way of an ordered finalizer is never finalized or freed. After
// each collection, the thread that collected calls `report` with one block of each such cycle.
void auto_private_on_finalizer_cycle(auto_zone_t* zone, void (*report)(void* block));
// Points at the count of finalizers that are due, for a cheap poll.
const size_t* auto_private_due_finalizers(auto_zone_t* zone);

// `*slot` becomes 0 when `block` dies, before any finalizer revives it. A null `block` cancels.
// Returns whether the slot was registered before.
bool auto_private_set_disappearing_link(auto_zone_t* zone, void** slot, const void* block);

struct auto_private_figures {
  size_t heap_bytes;  // In spans, and free but not yet returned to the system.
  size_t free_bytes;
  size_t bytes_since_collection;
  size_t total_allocated_bytes;
  size_t collections;
};
// This is cheap, because it counts whole spans and not blocks.
void auto_private_get_figures(auto_zone_t* zone, auto_private_figures* figures);
// No automatic collection until the heap holds this much.
void auto_private_set_minimum_heap(auto_zone_t* zone, size_t bytes);
bool auto_private_thread_is_registered(auto_zone_t* zone);
int auto_private_stop_signal();
// How many threads help with marking so far.
unsigned auto_private_marker_threads();

#pragma GCC visibility pop
}
