#include "tests/libauto/process/plugin.h"

#include "auto_zone.h"

static void* plugin_global;
static _Thread_local void* plugin_thread_local;

static void** thread_slot(void) { return &plugin_thread_local; }

const Plugin plugin = {&plugin_global, thread_slot};

/* Runs while the loader holds its lock. The root is never removed: unloading must drop it. */
__attribute__((constructor)) static void allocate_on_load(void) {
  auto_zone_t* zone = auto_zone();
  void* block = auto_zone_allocate_object(zone, 100, AUTO_MEMORY_SCANNED, false, true);
  auto_zone_root_write_barrier(zone, &plugin_global, block);
}
