// The reader for a program that uses a stock Boehm GC, with no debug symbols and no rebuild.
#pragma once

#include <memory>

#include "debugger/heap/heap.h"
#include "debugger/support/progress.h"
#include "debugger/symbols/symbols.h"
#include "debugger/target/target.h"

namespace inspector::boehm {

// Null if Boehm GC is not loaded. Throws Error if it has not started or cannot be confirmed.
std::unique_ptr<Heap> open_heap(const Target& target, const Symbols& symbols, Progress& progress);

}  // namespace inspector::boehm
