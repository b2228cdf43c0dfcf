// Chooses the reader for whichever collector a target has loaded.
#pragma once

#include <memory>

#include "debugger/heap/heap.h"
#include "debugger/support/progress.h"
#include "debugger/symbols/symbols.h"
#include "debugger/target/target.h"

namespace inspector {

// The target and the symbols must outlive the heap. Throws Error if no collector is loaded, if it
// has not started, or if its heap cannot be confirmed.
std::unique_ptr<Heap> open_heap(const Target& target, const Symbols& symbols, Progress& progress);

}  // namespace inspector
