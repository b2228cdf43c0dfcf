// A heap with the roots that only its runtimes know, and with what the collector has recorded of
// the program's other marking code. It has the same blocks as the collector's reader, and none of
// the blind spots that the runtimes account for.
#pragma once

#include <memory>

#include "debugger/runtimes/runtimes.h"

namespace inspector {

// `target` is where the roots' slots are read. Both arguments must outlive the result, which is
// the reader's own heap if there is nothing to add.
std::shared_ptr<const Heap> with_roots_of(const Runtimes& runtimes, const Target& target);

}  // namespace inspector
