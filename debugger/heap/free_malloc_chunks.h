// Finds the memory that glibc's malloc holds as free. A pointer left behind in such memory does not
// mean that the program still uses the block.
#pragma once

#include <vector>

#include "debugger/support/progress.h"
#include "debugger/target/target.h"

namespace inspector {

// The free parts of `range`, in order; none unless it is a whole malloc heap whose chunks add up.
// Chunks in fast bins look exactly like used ones, and are missed.
std::vector<AddressRange> free_malloc_chunks(const Target& target, AddressRange range,
                                             Progress& progress);

}  // namespace inspector
