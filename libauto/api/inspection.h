// What libauto_inspect.so needs from the collector. Exported, but not public.
#pragma once

#include "libauto/format/threads.h"

extern "C" {
#pragma GCC visibility push(default)

// Parks every registered thread, runs `inspect`, and resumes them. Meanwhile the caller's record
// has `caller` as its saved registers, so deeper frames are not roots, and no module can be loaded
// or unloaded. `inspect` must not throw, call malloc or call the collector.
//
// Returns null, or why it gave up within a few seconds: the caller is inside the collector, or
// another thread does not stop.
const char* auto_private_with_world_stopped(const libauto::format::SavedRegisters* caller,
                                            void (*inspect)(void* context), void* context);

// The layout that the collector scans this block by, or null for all of its words.
const unsigned char* auto_private_layout_of(struct auto_zone_s* zone, const void* block);

#pragma GCC visibility pop
}
