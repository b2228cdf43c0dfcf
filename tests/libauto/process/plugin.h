/* A library for tests to load. It has a slot in its data and one in its thread storage. */
#pragma once

#include <dlfcn.h>

/* Beside the test programs, which have it on their search path. */
#define PLUGIN_FILE "libprocess_plugin.so"

typedef struct {
  void** global_slot; /* Its constructor puts a block of auto_zone() here. */
  void** (*thread_slot)(void);
} Plugin;

static inline const Plugin* plugin_of(void* library) {
  return (const Plugin*)dlsym(library, "plugin");
}
