// Finds the segments of each arena, and in them the chunks that are in no bin, fast or ordinary.
#pragma once

#include <vector>

#include "debugger/heap/malloc/activity.h"
#include "debugger/heap/malloc/chunk_list.h"
#include "debugger/heap/malloc/malloc_state.h"
#include "debugger/support/progress.h"

namespace inspector::glibc {

struct ArenaFindings {
  std::vector<ChunkList::Index> possible_caches;  // They have the size of a thread's cache.
  // To merge the chunks of a fast bin, malloc first empties the bin, and then only a register leads
  // to them. These chunks look like the end of such a list, unless a thread's cache has them.
  std::vector<ChunkList::Index> loose_ends;
};

// `foreign` is known not to be malloc's. Throws Unreadable.
ArenaFindings add_arenas(const Target& target, const MallocState& state,
                         const std::vector<AddressRange>& foreign, const Activity& activity,
                         ChunkList& list, Progress& progress);

}  // namespace inspector::glibc
