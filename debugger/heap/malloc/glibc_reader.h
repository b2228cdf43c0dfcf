// Reads glibc's malloc from memory alone. What needs symbols has been found out by the caller.
#pragma once

#include <vector>

#include "debugger/heap/malloc/activity.h"
#include "debugger/heap/malloc/malloc_heap.h"

namespace inspector::glibc {

struct Library {
  std::vector<AddressRange> data;
  std::vector<AddressRange> thread_storage;  // Its own part, in each thread where that is known.
  Activity activity;
};

// `foreign` is known not to be malloc's. No read that fails here is a blind spot of the target.
MallocHeap read_chunks(const Target& target, const Library& library,
                       std::vector<AddressRange> foreign, Progress& progress);

// Whether the library's data has this value in one of its words.
bool refers_to(const Target& target, const Library& library, Address value);

}  // namespace inspector::glibc
