// Works out the collector's metadata again, the slow and obvious way, and compares.
#pragma once

#include <string>
#include <vector>

#include "debugger/heap/libauto/cards.h"

namespace inspector::auto_heap {

// A line for each disagreement, beyond the damage that opening the heap has named. What a thread at
// work in the collector may have half done is not held against it.
std::vector<std::string> check_metadata(const LibautoHeap& heap, const CardMap& cards,
                                        Progress& progress);

}  // namespace inspector::auto_heap
