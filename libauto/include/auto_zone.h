/* libauto: a conservative, generational, concurrent garbage collector for C and C++.
 *
 * A "block" is the start of an allocation. Queries want exactly that, and give their stated default
 * for NULL, interior, freed and foreign pointers. Whatever stores a pointer also accepts one into
 * the middle of a block, which keeps the block alive. Blocks never move. */
#ifndef AUTO_ZONE_H
#define AUTO_ZONE_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* For the calls on a program's hot path. */
#if defined(__GNUC__) && !defined(__clang__)
#define AUTO_DIRECT_CALL __attribute__((noplt))
#else
#define AUTO_DIRECT_CALL
#endif

typedef int boolean_t;
typedef uintptr_t vm_address_t;
typedef struct auto_zone_s auto_zone_t;
struct ucontext_t;

/* ---- Zones ---- */

enum {
  /* Pointers are stored as in ordinary C. Collections stop the world, and every module's writable
     data and thread storage are roots. */
  AUTO_ZONE_PLAIN_STORES = 1,
  /* As AUTO_CHECK=1: trace again after each collection, and abort if a live block was missed. */
  AUTO_ZONE_CHECKING = 2,
  /* As AUTO_STRESS=1: collect very often, and fill freed blocks with 0x55. */
  AUTO_ZONE_STRESS = 4
};

/* Both register the calling thread. NULL after 10 zones, or for an unknown flag. */
auto_zone_t* auto_zone_create(const char* name);
auto_zone_t* auto_zone_create_with_flags(const char* name, uint32_t flags);
/* The flags in force, which the environment may have added to. */
uint32_t auto_zone_get_flags(auto_zone_t* zone);
/* The first zone, or NULL. */
auto_zone_t* auto_zone(void);
/* The zone of the block that covers `pointer`, or NULL. */
auto_zone_t* auto_zone_from_pointer(void* pointer);
/* The zone of the C++ API, made on first use: plain, unless flags were set before that. */
auto_zone_t* auto_default_zone(void);
/* False, changing nothing, if the default zone already exists with other flags. */
boolean_t auto_set_default_zone_flags(uint32_t flags);
/* At the limit an allocation collects, then fails. 0 is no limit. */
void auto_zone_set_heap_limit(auto_zone_t* zone, size_t bytes);
/* Counts memory, or any other resource, that blocks own and the collector cannot see. Add its size
   when a block acquires it, and subtract that when it is released. Adding may collect. */
void auto_zone_add_external_bytes(auto_zone_t* zone, ptrdiff_t bytes);
/* Chooses the signal that stops threads. False once a zone exists, or for an unusable signal. */
boolean_t auto_set_stop_signal(int signal_number);

/* ---- Allocation ---- */

enum {
  AUTO_TYPE_UNKNOWN = -1,
  AUTO_UNSCANNED = 1,
  AUTO_OBJECT = 2, /* Is finalized, and may have a layout. */
  AUTO_POINTERS_ONLY = 4,
  AUTO_MEMORY_SCANNED = 0,
  AUTO_MEMORY_UNSCANNED = AUTO_UNSCANNED,
  AUTO_OBJECT_SCANNED = AUTO_OBJECT,
  AUTO_OBJECT_UNSCANNED = AUTO_OBJECT | AUTO_UNSCANNED,
  AUTO_MEMORY_ALL_POINTERS = AUTO_POINTERS_ONLY,
  AUTO_MEMORY_ALL_WEAK_POINTERS = AUTO_UNSCANNED | AUTO_POINTERS_ONLY,
  AUTO_OBJECT_ALL_POINTERS = AUTO_OBJECT | AUTO_POINTERS_ONLY
};
typedef int32_t auto_memory_type_t;

/* NULL when memory runs out. Scanned and all-weak blocks are always zeroed. Blocks are aligned to
   16 bytes; those over 32 KiB are "large". */
AUTO_DIRECT_CALL void* auto_zone_allocate_object(auto_zone_t* zone, size_t size,
                                                 auto_memory_type_t type, boolean_t retained,
                                                 boolean_t clear);
/* Returns how many it made, which may be fewer than `count`; 0 for a large size. They are not
   thread-local. Unless they are retained, `results` must be memory that the collector scans. */
unsigned auto_zone_batch_allocate(auto_zone_t* zone, size_t size, auto_memory_type_t type,
                                  boolean_t retained, boolean_t clear, void** results,
                                  unsigned count);
/* Same size and type; retained if the original's count is 1. NULL for an object. A pointer from
   malloc gives an unscanned copy; any other non-block gives NULL. */
void* auto_zone_create_copy(auto_zone_t* zone, void* block);

/* Unscanned, with a retain count of 1. */
void* auto_zone_malloc(auto_zone_t* zone, size_t size);
/* Keeps the type. A retained block that moves is released once, and its copy has a count of 1. */
void* auto_zone_realloc(auto_zone_t* zone, void* block, size_t size);
/* Frees at once, without finalizing. Logs and does nothing unless the retain count is 1. */
void auto_zone_free(auto_zone_t* zone, void* block);

/* A type that the collector records for each of its blocks, for the inspector and to finalize it.
 */
typedef struct auto_type {
  const char* name;              /* As written in source, or as std::type_info::name() gives it. */
  void (*finalize)(void* block); /* Or NULL. Called for AUTO_OBJECT blocks, not batch_invalidate. */
  uint32_t flags;
  uint32_t id; /* Starts as 0; the collector fills it in. */
} auto_type_t;
enum { AUTO_TYPE_IS_ARRAY = 1, AUTO_TYPE_NAME_IS_MANGLED = 2 };

/* A zeroed block of a recorded type. Registers the calling thread without a log line. `alignment`
   is a power of two up to 8192; any other gives NULL. */
AUTO_DIRECT_CALL void* auto_zone_allocate_typed(auto_zone_t* zone, size_t size, size_t alignment,
                                                auto_memory_type_t memory_type, auto_type_t* type);

/* The same, for a block into which pointers are stored without barriers. A barriered zone scans it
   in every collection, and from then on has no thread-local blocks. `type` must not be NULL. */
void* auto_zone_allocate_unbarriered(auto_zone_t* zone, size_t size, size_t alignment,
                                     auto_memory_type_t memory_type, auto_type_t* type,
                                     boolean_t retained);

/* ---- Blocks ---- */

void auto_zone_retain(auto_zone_t* zone, void* block);
/* The new count. Below zero: logs, calls auto_refcount_underflow_error, returns (unsigned)-1. */
unsigned auto_zone_release(auto_zone_t* zone, void* block);
unsigned auto_zone_retain_count(auto_zone_t* zone, const void* block);

const void* auto_zone_base_pointer(auto_zone_t* zone, const void* pointer);
boolean_t auto_zone_is_valid_pointer(auto_zone_t* zone, const void* block);
size_t auto_zone_size(auto_zone_t* zone, const void* block);
auto_memory_type_t auto_zone_get_layout_type(auto_zone_t* zone, void* block);
/* True while the block is garbage, whether or not its finalizer has run. */
boolean_t auto_zone_is_finalized(auto_zone_t* zone, const void* block);
void auto_zone_set_nofinalize(auto_zone_t* zone, void* block);
void auto_zone_set_unscanned(auto_zone_t* zone, void* block);
void auto_zone_set_scan_exactly(auto_zone_t* zone, void* block);

enum { auto_is_not_auto = 0, auto_is_auto = 2, auto_is_local = 4 };
typedef int auto_probe_results_t;
auto_probe_results_t auto_zone_probe_unlocked(auto_zone_t* zone, void* block);

/* Names the objects whose first word is `class_word`, and gives their layouts (either may be NULL).
   Each layout byte skips (high nibble) then scans (low nibble) that many words; 0 ends it, and the
   words after that are scanned conservatively. All arguments are copied. */
void auto_zone_register_class(auto_zone_t* zone, const void* class_word, const char* name,
                              const unsigned char* layout, const unsigned char* weak_layout);

/* ---- Barriers and roots ---- */

/* Always stores. False if `value` is in a block but `slot` is neither in a block nor on the
   caller's stack: then nothing keeps `value` alive. */
AUTO_DIRECT_CALL boolean_t auto_zone_set_write_barrier(auto_zone_t* zone, const void* slot,
                                                       const void* value);
void* auto_zone_write_barrier_memmove(auto_zone_t* zone, void* destination, const void* source,
                                      size_t size);
/* The barrier for pointers that were just stored, without one, in part of a block that no other
   thread has seen yet. The caller must hold their values until it returns. */
void auto_zone_write_barrier_range(auto_zone_t* zone, void* address, size_t size);
boolean_t auto_zone_atomicCompareAndSwap(auto_zone_t* zone, void* expected, void* value,
                                         void* volatile* slot, boolean_t is_global,
                                         boolean_t fence);
boolean_t auto_zone_atomicCompareAndSwapPtr(auto_zone_t* zone, void* expected, void* value,
                                            void* volatile* slot, boolean_t fence);
void* auto_zone_strong_read_barrier(auto_zone_t* zone, void** slot);

/* Stores `value` and makes `slot` a root until it is removed. */
void auto_zone_add_root(auto_zone_t* zone, void* slot, void* value);
/* The same, for a slot that changes only by this call. A generational collection then need not look
   at the slot unless it has changed. */
void auto_zone_store_root(auto_zone_t* zone, void* slot, void* value);
void auto_zone_remove_root(auto_zone_t* zone, void* slot);
/* Stores `value`; a slot in a loaded module or a registered data segment becomes a root. */
void auto_zone_root_write_barrier(auto_zone_t* zone, void* slot, void* value);
/* Labels a range as global data. It is not scanned. Unregistering drops the roots, weak slots and
   associations in it. */
void auto_zone_register_datasegment(auto_zone_t* zone, void* address, size_t size);
void auto_zone_unregister_datasegment(auto_zone_t* zone, void* address, size_t size);

/* Ends a block's being thread-local, and that of all it reaches. Call it before handing a block to
   another thread by any route that is not a barrier. It does not keep the block alive. */
void auto_zone_share(auto_zone_t* zone, const void* block);

/* The store barrier for a caller that does not know the zone. Use auto_store. */
AUTO_DIRECT_CALL void auto_store_slowly(void* slot, const void* value);
/* The same. It tells the store log that the program's own line may be many calls away. */
void auto_store_unoptimised(void* slot, const void* value);

/* Private to auto_store: a byte for each 512 bytes of heap says whether stores there need work. */
extern struct auto_barrier_window {
  uintptr_t base;
  uintptr_t bytes;
  const unsigned char* cards;
} auto_barrier_window;

/* Stores `value` in `slot`, wherever that is, with whatever barrier its zone needs. */
static inline void auto_store(void* slot, const void* value) {
  uintptr_t offset = (uintptr_t)slot - auto_barrier_window.base;
  /* A collection may come between the test and the store. That is safe only if it finds `value`, so
     this stops the compiler from fetching `value` after it has read the card. It emits no code. */
  __asm__("" : "+r"(offset), "+r"(value));
  if (__builtin_expect(
          offset < __atomic_load_n(&auto_barrier_window.bytes, __ATOMIC_RELAXED) &&
              __atomic_load_n(auto_barrier_window.cards + (offset >> 9), __ATOMIC_RELAXED) == 2,
          1)) {
    __atomic_store_n((const void**)slot, value, __ATOMIC_RELEASE);
  } else {
#ifdef __OPTIMIZE__
    auto_store_slowly(slot, value);
    /* This rules out a tail call, which would hide the caller from the store log. */
    __asm__ volatile("");
#else
    auto_store_unoptimised(slot, value);
#endif
  }
}

/* For a container that has moved its elements by storing them anew. The store log then goes on
   naming the lines that first stored them. It does nothing unless that log is on. */
void auto_note_moved(void* destination, const void* source, size_t size);

/* ---- Threads ---- */

void auto_zone_register_thread(auto_zone_t* zone);
/* A thread's exit does this too. Its local blocks become global. */
void auto_zone_unregister_thread(auto_zone_t* zone);
void auto_zone_assert_thread_registered(auto_zone_t* zone);
/* Zeroes the dead stack below the caller, down to the deepest point that a collection scanned. */
void auto_zone_clear_stack(auto_zone_t* zone, unsigned long options);
/* A fiber's stack, without its guard pages: it is scanned, and threads may run on it. Keep a
   suspended fiber's saved registers in that range too. Fibers can change threads, so from then on
   the zone has no thread-local blocks. */
void auto_zone_register_stack(auto_zone_t* zone, void* lowest_address, size_t size);
void auto_zone_unregister_stack(auto_zone_t* zone, void* lowest_address);
/* The next three say more about a registered stack, until it is unregistered. NULL takes it back.

   The name is for the inspector. Its first 47 bytes are copied. */
void auto_zone_name_stack(auto_zone_t* zone, void* lowest_address, const char* name);
/* Says where the fiber's stack pointer is saved, so that only the stack above it is scanned.
   Whenever no thread runs on the fiber, `*slot` must be either that pointer or NULL. */
void auto_zone_set_stack_pointer_slot(auto_zone_t* zone, void* lowest_address, void* const* slot);
/* The same for a fiber that is always suspended into this one context. The registers there are
   scanned wherever the context lies, and let the inspector name the fiber's frames. */
void auto_zone_set_stack_context(auto_zone_t* zone, void* lowest_address,
                                 const struct ucontext_t* context);

/* A recursive lock with a condition, which `gc locks` and `gc threads` show by name. */
typedef struct auto_monitor_s auto_monitor_t;
auto_monitor_t* auto_monitor_create(const char* name);
/* These four log and return false if the monitor is held (destroy) or not the caller's (others). */
boolean_t auto_monitor_destroy(auto_monitor_t* monitor);
boolean_t auto_monitor_exit(auto_monitor_t* monitor);
boolean_t auto_monitor_wait(auto_monitor_t* monitor); /* May wake without a notification. */
boolean_t auto_monitor_notify_all(auto_monitor_t* monitor);
void auto_monitor_enter(auto_monitor_t* monitor);
boolean_t auto_monitor_try_enter(auto_monitor_t* monitor);

/* ---- Collection ---- */

enum {
  AUTO_COLLECT_RATIO_COLLECTION = 0,
  AUTO_COLLECT_GENERATIONAL_COLLECTION = 1,
  AUTO_COLLECT_FULL_COLLECTION = 2,
  AUTO_COLLECT_EXHAUSTIVE_COLLECTION = 3,
  AUTO_COLLECT_SYNCHRONOUS = 4, /* Returns when the finalizers have run and the garbage is freed. */
  AUTO_COLLECT_IF_NEEDED = 8
};
typedef uint32_t auto_collection_mode_t;

enum {
  AUTO_ZONE_COLLECT_NO_OPTIONS = 0,
  AUTO_ZONE_COLLECT_RATIO_COLLECTION = 1,
  AUTO_ZONE_COLLECT_GENERATIONAL_COLLECTION = 2,
  AUTO_ZONE_COLLECT_FULL_COLLECTION = 3,
  AUTO_ZONE_COLLECT_EXHAUSTIVE_COLLECTION = 4,
  AUTO_ZONE_COLLECT_GLOBAL_MODE_MAX = 4,
  AUTO_ZONE_COLLECT_GLOBAL_MODE_COUNT = 5,
  AUTO_ZONE_COLLECT_GLOBAL_COLLECTION_MODE_MASK = 15,
  AUTO_ZONE_COLLECT_LOCAL_COLLECTION = 256,
  AUTO_ZONE_COLLECT_COALESCE = 32768
};
typedef intptr_t auto_zone_options_t;

typedef void (*auto_zone_callback_t)(void* context);

void auto_collect(auto_zone_t* zone, auto_collection_mode_t mode, void* unused);
/* A local collection runs now, and finalizes on this thread. A heap collection is queued. */
void auto_zone_collect(auto_zone_t* zone, auto_zone_options_t options);
/* `completion` runs on the collector thread after all queued collections, even if there are none.
 */
void auto_zone_collect_and_notify(auto_zone_t* zone, auto_zone_options_t options,
                                  auto_zone_callback_t completion, void* context);
/* Starts the collector thread now rather than when it is first needed. */
void auto_collect_multithreaded(auto_zone_t* zone);
/* Finalizes and frees all of the caller's local blocks, reachable or not. */
void auto_zone_reap_all_local_blocks(auto_zone_t* zone);
/* These nest. Disabling waits for marking to end; heap collections are then dropped. */
void auto_collector_disable(auto_zone_t* zone);
void auto_collector_reenable(auto_zone_t* zone);
boolean_t auto_zone_is_enabled(auto_zone_t* zone);
boolean_t auto_zone_is_collecting(auto_zone_t* zone);

/* `should_collect` is polled by auto_zone_collect(zone, 0) and AUTO_COLLECT_IF_NEEDED. */
void auto_zone_register_resource_tracker(auto_zone_t* zone, const char* description,
                                         boolean_t (*should_collect)(void* context), void* context);
void auto_zone_unregister_resource_tracker(auto_zone_t* zone, const char* description);

/* While deferred, dead objects and all they reach wait until the program calls
   auto_zone_run_finalizers, which finalizes them on the calling thread and returns how many.
   Each is then plain memory until it is freed: its layout no longer says which words to skip. */
void auto_zone_defer_finalizers(auto_zone_t* zone, boolean_t defer);
size_t auto_zone_run_finalizers(auto_zone_t* zone);

enum {
  AUTO_ZONE_COMPACT_NO_OPTIONS = 0,
  AUTO_ZONE_COMPACT_IF_IDLE = 1,
  AUTO_ZONE_COMPACT_ANALYZE = 2
};
typedef uintptr_t auto_zone_compact_options_t;
/* Returns free pages to the system, then calls `completion` if it is not NULL. Moves nothing. */
void auto_zone_compact(auto_zone_t* zone, auto_zone_compact_options_t options,
                       auto_zone_callback_t completion, void* context);
/* No block ever moves, so these two have nothing to do and `observer` is never called. */
void auto_zone_disable_compaction(auto_zone_t* zone);
void auto_zone_set_compaction_observer(auto_zone_t* zone, void* block,
                                       auto_zone_callback_t observer, void* context);

/* Under `autogc audit`: collects, then waits while the heap is audited. NULL means all zones.
   Otherwise it does nothing. */
void auto_zone_checkpoint(auto_zone_t* zone, const char* name);

/* Logs each allocation with `depth` return addresses, at most 8; 0 stops. For all zones. */
void auto_set_allocation_log(unsigned depth);
/* Also appends the log to a file as text; NULL flushes and closes it. False, with errno, if it
   cannot be opened. */
boolean_t auto_set_allocation_log_file(const char* path);

/* ---- Parameters and statistics ---- */

enum {
  AUTO_LOG_NONE = 0,
  AUTO_LOG_COLLECTIONS = 2,
  AUTO_LOG_TIMINGS = 4,
  AUTO_LOG_REGIONS = 16,
  AUTO_LOG_UNUSUAL = 32,
  AUTO_LOG_WEAK = 64,
  AUTO_LOG_ALL = -1
};
typedef uint32_t auto_log_mask_t;

enum {
  AUTO_HEAP_HOLES_SHRINKING = 1,
  AUTO_HEAP_HOLES_EXHAUSTED = 2,
  AUTO_HEAP_SUBZONE_EXHAUSTED = 3,
  AUTO_HEAP_REGION_EXHAUSTED = 4,
  AUTO_HEAP_ARENA_EXHAUSTED = 5
};
typedef uint32_t auto_heap_growth_info_t;

typedef struct auto_zone_cursor* auto_zone_cursor_t;
typedef void (*auto_zone_foreach_object_t)(auto_zone_cursor_t cursor,
                                           void (*operation)(void* object, void* data), void* data);

typedef struct {
  uint32_t version;
  /* Called once a collection that found dead objects. All garbage is readable until it returns. */
  void (*batch_invalidate)(auto_zone_t* zone, auto_zone_foreach_object_t foreach,
                           auto_zone_cursor_t cursor, size_t cursor_size);
  void (*resurrect)(auto_zone_t* zone, void* object);
  /* For objects of no registered class. These and name_for_object may run while other threads are
     stopped, so they must not allocate or take a lock. */
  const unsigned char* (*layout_for_address)(auto_zone_t* zone, void* object);
  const unsigned char* (*weak_layout_for_address)(auto_zone_t* zone, void* object);
  /* For log lines. The collector frees the result. */
  char* (*name_for_address)(auto_zone_t* zone, vm_address_t base, vm_address_t offset);
  auto_log_mask_t log;
  boolean_t disable_generational;
  boolean_t malloc_stack_logging;                                                     /* Unused. */
  void (*scan_external_callout)(void* context, void (*scanner)(void*, void*, void*)); /* Unused. */
  void (*will_grow)(auto_zone_t* zone, auto_heap_growth_info_t info);                 /* Unused. */
  size_t collection_threshold; /* The least that the heap may grow between full collections. */
  size_t full_vs_gen_frequency;
  const char* (*name_for_object)(auto_zone_t* zone, void* object);
} auto_collection_control_t;

/* Live and writable. */
auto_collection_control_t* auto_collection_parameters(auto_zone_t* zone);

typedef uint64_t auto_date_t; /* Microseconds. */

typedef struct {
  auto_date_t total_duration;
  auto_date_t scan_duration;
  auto_date_t enlivening_duration;
  auto_date_t finalize_duration;
  auto_date_t reclaim_duration;
} auto_collection_durations_t;

typedef struct {
  unsigned blocks_in_use;
  size_t size_in_use;
  size_t max_size_in_use;
  size_t size_allocated;
} malloc_statistics_t;

/* In each pair, [0] is for full collections and [1] for generational ones. */
typedef struct {
  malloc_statistics_t malloc_statistics;
  uint32_t version;
  size_t num_collections[2];
  boolean_t last_collection_was_generational;
  size_t bytes_in_use_after_last_collection[2];
  size_t bytes_allocated_after_last_collection[2];
  size_t bytes_freed_during_last_collection[2];
  auto_collection_durations_t total[2];
  auto_collection_durations_t last[2];
  auto_collection_durations_t maximum[2];
  size_t thread_collections_total;
  size_t thread_blocks_recovered_total;
  size_t thread_bytes_recovered_total;
} auto_statistics_t;

void auto_zone_statistics(auto_zone_t* zone, auto_statistics_t* statistics);

/* ---- Weak references ---- */

typedef struct old_auto_weak_callback_block {
  struct old_auto_weak_callback_block* next; /* NULL. */
  void (*callback_function)(void* arg1, void* arg2);
  void* arg1;
  void* arg2;
} old_auto_weak_callback_block_t;

typedef struct new_auto_weak_callback_block {
  void* isa; /* Not NULL: that is what tells the two forms apart. */
  struct new_auto_weak_callback_block* next;
  void (*callback_function)(void* target);
  void* target;
} new_auto_weak_callback_block_t;

#ifdef AUTO_USE_NEW_WEAK_CALLBACK
typedef new_auto_weak_callback_block_t auto_weak_callback_block_t;
#else
typedef old_auto_weak_callback_block_t auto_weak_callback_block_t;
#endif

/* `slot` must be where the collector does not scan. It becomes NULL when `value` dies, and then
   `callback`, if any, runs. A slot on the caller's stack is only stored. */
void auto_assign_weak_reference(auto_zone_t* zone, const void* value, const void** slot,
                                auto_weak_callback_block_t* callback);
void* auto_read_weak_reference(auto_zone_t* zone, void** slot);
void** auto_weak_find_first_referrer(auto_zone_t* zone, void** from, unsigned long words);

/* A weak slot that holds its pointer negated, and so may be anywhere: in a scanned block, or on a
   stack. It starts as 0. Assign NULL before it goes away, unless it is in a block of the value's
   own zone. */
void auto_assign_hidden_weak_reference(const void* value, uintptr_t* slot);
void* auto_read_hidden_weak_reference(const uintptr_t* slot);

/* ---- Associations: a value lives while its owner does ---- */

void auto_zone_set_associative_ref(auto_zone_t* zone, void* owner, void* key, void* value);
void* auto_zone_get_associative_ref(auto_zone_t* zone, void* owner, void* key);
void auto_zone_erase_associative_refs(auto_zone_t* zone, void* owner);
size_t auto_zone_get_associative_hash(auto_zone_t* zone, void* owner);
/* Stops when `visit` returns false. */
void auto_zone_enumerate_associative_refs(auto_zone_t* zone, void* key,
                                          boolean_t (*visit)(void* owner, void* value,
                                                             void* context),
                                          void* context);

/* ---- Collection checking: which blocks should have died, and did not ---- */

typedef struct {
  boolean_t is_object;
  size_t survived_count; /* Requested full and exhaustive collections since it was tracked. */
} auto_zone_collection_checking_info;
typedef void (*auto_zone_collection_checking_callback_t)(void* block,
                                                         auto_zone_collection_checking_info* info,
                                                         void* context);

boolean_t auto_zone_enable_collection_checking(auto_zone_t* zone);
void auto_zone_disable_collection_checking(auto_zone_t* zone);
void auto_zone_track_pointer(auto_zone_t* zone, void* block);
/* Each tracked block that has survived such a collection. A NULL `callback` logs them. */
void auto_zone_enumerate_uncollected(auto_zone_t* zone,
                                     auto_zone_collection_checking_callback_t callback,
                                     void* context);

/* ---- Inspection. These four are in libauto_inspect.so. ---- */

typedef struct {
  void* begin;
  void* end;
} auto_address_range_t;

typedef struct {
  uint32_t version; /* sizeof(auto_zone_visitor_t) */
  void (*visit_thread)(pthread_t thread, auto_address_range_t stack, auto_address_range_t registers,
                       void* context);
  void (*visit_node)(const void* block, size_t size, auto_memory_type_t type, uint32_t retain_count,
                     boolean_t is_local, void* context);
  void (*visit_root)(const void** slot, void* context);
  void (*visit_weak)(const void* value, void* const* slot, auto_weak_callback_block_t* callback,
                     void* context);
  void (*visit_association)(const void* owner, const void* key, const void* value, void* context);
  void* context;
} auto_zone_visitor_t;
void auto_zone_visit(auto_zone_t* zone, auto_zone_visitor_t* visitor);

typedef void (*auto_zone_stack_dump)(const void* base, unsigned long bytes, void* context);
typedef void (*auto_zone_register_dump)(const void* base, unsigned long bytes, void* context);
typedef void (*auto_zone_node_dump)(const void* block, unsigned long size, unsigned type,
                                    unsigned long retain_count, void* context);
typedef void (*auto_zone_root_dump)(const void** slot, void* context);
typedef void (*auto_zone_weak_dump)(const void** slot, const void* value, void* context);
void auto_zone_dump(auto_zone_t* zone, auto_zone_stack_dump stack_dump,
                    auto_zone_register_dump register_dump, auto_zone_node_dump unused,
                    auto_zone_root_dump root_dump, auto_zone_node_dump node_dump,
                    auto_zone_weak_dump weak_dump, void* context);

void auto_zone_scan_exact(auto_zone_t* zone, void* block,
                          void (*visit)(void* base, unsigned long offset, void* word,
                                        void* context),
                          void* context);

typedef struct {
  vm_address_t referent;
  vm_address_t referrer_base;
  intptr_t referrer_offset;
} auto_reference_t;
typedef void (*auto_reference_recorder_t)(auto_zone_t* zone, void* context,
                                          auto_reference_t reference);
void auto_enumerate_references(auto_zone_t* zone, void* referent, auto_reference_recorder_t record,
                               void* stack_bottom, void* context);

/* ---- Hooks ---- */

enum { AUTO_RETAIN_EVENT = 14, AUTO_RELEASE_EVENT = 15, AUTO_RETAINED_BLOCK_TYPE = 256 };
/* If set, called after each retain and release with the new count. */
extern void (*__auto_reference_logger)(uint32_t event, void* block, uintptr_t count);

typedef struct AutoProbeFunctions AutoProbeFunctions;
/* Always false: this collector has no probes. */
bool auto_set_probe_functions(AutoProbeFunctions* functions);

/* Empty functions to put a breakpoint on. Each is called after a log line that explains it. */
void auto_refcount_underflow_error(void* block);
void auto_zone_resurrection_error(void);
void auto_zone_thread_registration_error(void);
void auto_zone_thread_local_error(void);
void auto_zone_global_data_memmove_error(void);
void auto_zone_association_error(void* owner);
/* In checking mode: auto_store into a slot that is neither in a block nor on the stack. */
void auto_zone_unscanned_store_error(const void* slot, const void* value);

void auto_error(void* zone, const char* message, const void* pointer);
void auto_fatal(const char* format, ...) __attribute__((noreturn, format(printf, 1, 2)));

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
