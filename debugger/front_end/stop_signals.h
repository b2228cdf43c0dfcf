// The signals with which collectors stop threads. A debugger must hand them on without a word.
#pragma once

#include <vector>

namespace inspector {

// Boehm GC's. They are known before any program runs.
std::vector<int> usual_stop_signals();

}  // namespace inspector
