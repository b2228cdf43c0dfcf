// Gives each block of a heap the layout that its runtime finds for it, in the three steps that
// runtime.h describes.
#pragma once

#include <memory>
#include <span>

#include "debugger/runtimes/runtime.h"
#include "debugger/support/flat_array.h"

namespace inspector {

// By block; null for one that is no runtime's.
FlatArray<const ObjectLayout*> find_block_layouts(
    const RuntimeContext& context, std::span<const std::unique_ptr<Runtime>> runtimes,
    const RuntimeRoots& roots);

}  // namespace inspector
