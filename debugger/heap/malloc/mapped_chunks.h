// Finds the large chunks that each have a mapping of their own. Malloc only counts them, and that
// count tells us when all have been found.
#pragma once

#include <string>
#include <vector>

#include "debugger/heap/malloc/chunk_list.h"
#include "debugger/support/progress.h"
#include "debugger/target/target.h"

namespace inspector::glibc {

// Adds a segment for each, outside `known`. If it adds none, because they do not add up, it says
// why.
std::string add_mapped_chunks(const Target& target, const Parameters& parameters,
                              const std::vector<AddressRange>& known, ChunkList& list,
                              Progress& progress);

}  // namespace inspector::glibc
