// Finds each thread's cache of freed chunks (glibc's tcache). Only the thread's own storage points
// to it, and we cannot always reach that: a frozen copy has no registers, and the child of a fork()
// has lost its other threads. So a cache is also recognised by its contents.
#pragma once

#include <vector>

#include "debugger/heap/malloc/chunk_list.h"
#include "debugger/heap/malloc/malloc_state.h"

namespace inspector::glibc {

// Strikes off the caches and their chunks. `thread_words` are the words of the C library's thread
// storage, in every thread where it is known. Throws Unreadable.
void strike_off_thread_caches(const Target& target, const Parameters& parameters,
                              const std::vector<LibraryData>& data,
                              const std::vector<Address>& thread_words,
                              const std::vector<ChunkList::Index>& possible_caches,
                              ChunkList& list);

}  // namespace inspector::glibc
