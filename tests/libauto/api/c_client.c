/* A C program in the style of Apple's API: its constants and structs, and an object runtime. */
#define AUTO_USE_NEW_WEAK_CALLBACK
#include <stdlib.h>

#include "auto_zone.h"
#include "tests/programs/check.h"
#include "tests/programs/stop_here.h"

#define SAME(name, value) _Static_assert((name) == (value), #name)
#define IN_ORDER(type, first, second) \
  _Static_assert(offsetof(type, first) < offsetof(type, second), #second)

SAME(AUTO_TYPE_UNKNOWN, -1);
SAME(AUTO_UNSCANNED, 1);
SAME(AUTO_OBJECT, 2);
SAME(AUTO_POINTERS_ONLY, 4);
SAME(AUTO_MEMORY_SCANNED, 0);
SAME(AUTO_MEMORY_UNSCANNED, 1);
SAME(AUTO_OBJECT_SCANNED, 2);
SAME(AUTO_OBJECT_UNSCANNED, 3);
SAME(AUTO_MEMORY_ALL_POINTERS, 4);
SAME(AUTO_MEMORY_ALL_WEAK_POINTERS, 5);
SAME(AUTO_OBJECT_ALL_POINTERS, 6);
SAME(AUTO_COLLECT_RATIO_COLLECTION, 0);
SAME(AUTO_COLLECT_GENERATIONAL_COLLECTION, 1);
SAME(AUTO_COLLECT_FULL_COLLECTION, 2);
SAME(AUTO_COLLECT_EXHAUSTIVE_COLLECTION, 3);
SAME(AUTO_COLLECT_SYNCHRONOUS, 4);
SAME(AUTO_COLLECT_IF_NEEDED, 8);
SAME(AUTO_ZONE_COLLECT_NO_OPTIONS, 0);
SAME(AUTO_ZONE_COLLECT_RATIO_COLLECTION, 1);
SAME(AUTO_ZONE_COLLECT_GENERATIONAL_COLLECTION, 2);
SAME(AUTO_ZONE_COLLECT_FULL_COLLECTION, 3);
SAME(AUTO_ZONE_COLLECT_EXHAUSTIVE_COLLECTION, 4);
SAME(AUTO_ZONE_COLLECT_LOCAL_COLLECTION, 256);
SAME(AUTO_ZONE_COLLECT_GLOBAL_MODE_MAX, 4);
SAME(AUTO_ZONE_COLLECT_GLOBAL_MODE_COUNT, 5);
SAME(AUTO_ZONE_COLLECT_GLOBAL_COLLECTION_MODE_MASK, 15);
SAME(AUTO_ZONE_COLLECT_COALESCE, 32768);
SAME(AUTO_ZONE_COMPACT_NO_OPTIONS, 0);
SAME(AUTO_ZONE_COMPACT_IF_IDLE, 1);
SAME(AUTO_ZONE_COMPACT_ANALYZE, 2);
SAME(AUTO_LOG_NONE, 0);
SAME(AUTO_LOG_COLLECTIONS, 2);
SAME(AUTO_LOG_TIMINGS, 4);
SAME(AUTO_LOG_REGIONS, 16);
SAME(AUTO_LOG_UNUSUAL, 32);
SAME(AUTO_LOG_WEAK, 64);
SAME((auto_log_mask_t)AUTO_LOG_ALL, UINT32_MAX);
SAME(AUTO_HEAP_HOLES_SHRINKING, 1);
SAME(AUTO_HEAP_HOLES_EXHAUSTED, 2);
SAME(AUTO_HEAP_SUBZONE_EXHAUSTED, 3);
SAME(AUTO_HEAP_REGION_EXHAUSTED, 4);
SAME(AUTO_HEAP_ARENA_EXHAUSTED, 5);
SAME(AUTO_RETAIN_EVENT, 14);
SAME(AUTO_RELEASE_EVENT, 15);
SAME(AUTO_RETAINED_BLOCK_TYPE, 256);
SAME(auto_is_not_auto, 0);
SAME(auto_is_auto, 2);
SAME(auto_is_local, 4);
SAME(sizeof(auto_memory_type_t), 4);
SAME(sizeof(auto_zone_options_t), 8);
SAME(sizeof(auto_collection_durations_t), 40);

IN_ORDER(auto_collection_control_t, version, batch_invalidate);
IN_ORDER(auto_collection_control_t, batch_invalidate, resurrect);
IN_ORDER(auto_collection_control_t, resurrect, layout_for_address);
IN_ORDER(auto_collection_control_t, layout_for_address, weak_layout_for_address);
IN_ORDER(auto_collection_control_t, weak_layout_for_address, name_for_address);
IN_ORDER(auto_collection_control_t, name_for_address, log);
IN_ORDER(auto_collection_control_t, log, disable_generational);
IN_ORDER(auto_collection_control_t, disable_generational, malloc_stack_logging);
IN_ORDER(auto_collection_control_t, malloc_stack_logging, scan_external_callout);
IN_ORDER(auto_collection_control_t, scan_external_callout, will_grow);
IN_ORDER(auto_collection_control_t, will_grow, collection_threshold);
IN_ORDER(auto_collection_control_t, collection_threshold, full_vs_gen_frequency);
IN_ORDER(auto_collection_control_t, full_vs_gen_frequency, name_for_object);

typedef struct {
  const unsigned char* layout;
} Class;

typedef struct Object {
  const Class* isa;
  struct Object* child;
  const void* weak_parent;
  long number;
} Object;

static const Class object_class = {(const unsigned char*)"\x11\x20"};
static auto_zone_t* zone;
static Object* tree;
static long finalized_sum;
static int weak_callbacks;

static const unsigned char* layout_for_address(auto_zone_t* owner, void* object) {
  const Class* isa = ((Object*)object)->isa;
  return owner == zone && isa != NULL ? isa->layout : NULL;
}

static void finalize(void* object, void* sum) { *(long*)sum += ((Object*)object)->number; }

static void batch_invalidate(auto_zone_t* owner, auto_zone_foreach_object_t each,
                             auto_zone_cursor_t cursor, size_t cursor_size) {
  CHECK(owner == zone && cursor_size > 0);
  each(cursor, finalize, &finalized_sum);
}

static void count_callback(void* count) { ++*(int*)count; }
static auto_weak_callback_block_t parent_died = {&zone, NULL, count_callback, &weak_callbacks};

static Object* new_object(long number) {
  Object* object = auto_zone_allocate_object(zone, sizeof *object, AUTO_OBJECT_SCANNED, 0, 0);
  object->isa = &object_class;
  object->number = number;
  return object;
}

__attribute__((noinline)) static void build(void) {
  Object* parent = new_object(1);
  CHECK(auto_zone_set_write_barrier(zone, &parent->child, new_object(10)));
  auto_assign_weak_reference(zone, parent, &parent->child->weak_parent, &parent_died);
  auto_zone_root_write_barrier(zone, &tree, parent);
  new_object(100);
}

__attribute__((noinline)) static void drop_parent(void) {
  auto_zone_root_write_barrier(zone, &tree, tree->child);
}

static void collect(void) {
  scrub_stack();
  auto_collect(zone, AUTO_COLLECT_EXHAUSTIVE_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, NULL);
}

int main(void) {
  zone = auto_zone_create("C client");
  auto_collection_parameters(zone)->batch_invalidate = batch_invalidate;
  auto_collection_parameters(zone)->layout_for_address = layout_for_address;
  auto_collect_multithreaded(zone);

  build();
  collect();
  CHECK(finalized_sum == 100 && weak_callbacks == 0);
  drop_parent();
  collect();
  CHECK(finalized_sum == 101 && weak_callbacks == 1);
  CHECK(auto_read_weak_reference(zone, (void**)&tree->weak_parent) == NULL);
  return 0;
}
