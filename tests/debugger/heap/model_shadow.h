// What a stopped model test knows about its own blocks, read without the inspector's graph.
#pragma once

#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/symbols/symbols.h"

namespace inspector {

// The blocks that the shadow graph reaches from the shared places: root slots, retain counts,
// associations and stacks. It stops at whatever a worker is in the middle of changing.
std::vector<Address> blocks_known_to_be_live(const Target& model_test, const Symbols& symbols);

// The blocks that were never given a shadow, so that nothing in the heap refers to them. Nearly all
// are garbage from birth; the rest are so new that only a register or a stack has them.
std::vector<BlockId> blocks_known_to_be_dead(const Target& model_test, const Heap& heap);

}  // namespace inspector
