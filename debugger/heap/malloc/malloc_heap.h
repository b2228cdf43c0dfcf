// Reads glibc's malloc: which chunks are in use. It distrusts what it reads, like any heap reader.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "debugger/heap/chunks.h"
#include "debugger/support/progress.h"
#include "debugger/symbols/symbols.h"
#include "debugger/target/target.h"

namespace inspector {

struct MallocHeap {
  Chunks chunks;
  // The memory whose chunks were read, in order. What no chunk covers there is free, or malloc's
  // own.
  std::vector<AddressRange> memory;
  // Why the program may have malloc memory outside `memory`; empty if all of it was read. It is
  // written after "malloc memory is followed by types alone, because ".
  std::string shortfall;
};

// `other_memory` is known not to be malloc's: the collector's heap and tables.
MallocHeap read_malloc_heap(const Target& target, const Symbols& symbols,
                            std::span<const AddressRange> other_memory, Progress& progress);

}  // namespace inspector
