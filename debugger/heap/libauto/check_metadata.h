// Works out the collector's metadata again, the slow and obvious way, and compares.
#pragma once

#include <string>
#include <vector>

#include "debugger/heap/libauto/cards.h"

namespace inspector::auto_heap {

// Returns a line for each disagreement, apart from the damage that opening the heap has already
// named. An update that a thread in the collector may have half done is not reported.
std::vector<std::string> check_metadata(const LibautoHeap& heap, const CardMap& cards,
                                        Progress& progress);

}  // namespace inspector::auto_heap
