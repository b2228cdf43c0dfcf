// The roots that Guile's mark procedure finds in its threads: the Scheme frames, which are on a
// stack of their own, and the cells that each thread has set aside.
#pragma once

#include "debugger/runtimes/guile/images.h"
#include "debugger/runtimes/guile/values.h"

namespace inspector::guile {

struct ThreadSources {
  const RuntimeContext& context;
  Values& values;
  Images& images;
  AddressRange library;
  std::uint64_t thread_tag = 0;  // The first word of the smob that stands for a thread.
  const ObjectLayout& free_cell;
};

// Throws StandsDown if no thread is found, or if one makes no sense.
void add_thread_roots(const ThreadSources& sources, RuntimeRoots& roots);

}  // namespace inspector::guile
