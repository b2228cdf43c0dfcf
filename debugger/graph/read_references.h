// Goes through the references of many blocks, with their slots.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "debugger/heap/heap.h"

namespace inspector {

// `references` are those of Heap::references_from(), for each of `blocks` in turn.
using ReferenceVisitor =
    std::function<void(std::span<const BlockId> blocks, std::span<Reference> references)>;

// Calls `visit` with one batch of `blocks` after another. They must be in ascending order. During
// each call, another thread reads the next batch.
void read_references(const Heap& heap, std::span<const BlockId> blocks, Progress& progress,
                     std::string_view phase, const ReferenceVisitor& visit);

}  // namespace inspector
