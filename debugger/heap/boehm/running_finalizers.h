// Finds the finalizers that Boehm GC is running. The library takes an entry off its queue before it
// calls the function, so only the frame of GC_invoke_finalizers() still knows of it.
#pragma once

#include <vector>

#include "debugger/heap/boehm/finalization.h"

namespace inspector::boehm {

std::vector<Finalizer> find_running_finalizers(const Library& library, const BlockTable& blocks,
                                               const Finalization& known);

}  // namespace inspector::boehm
