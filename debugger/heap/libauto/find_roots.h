// Finds the roots of every zone, by the rules that its collections follow.
#pragma once

#include <vector>

#include "debugger/heap/libauto/block_table.h"
#include "debugger/heap/libauto/classes.h"
#include "debugger/heap/libauto/known_threads.h"
#include "debugger/symbols/symbols.h"

namespace inspector::auto_heap {

// No slot is a root twice. The roots refer to the names of the threads' registers.
std::vector<Root> find_roots(Collector& collector, const Symbols& symbols, const BlockTable& blocks,
                             const Classes& classes, const std::vector<KnownThread>& threads,
                             Progress& progress);

}  // namespace inspector::auto_heap
