// Crystal: the stacks of its suspended fibers are roots, and its objects have the names of their
// classes. Class variables and constants are ordinary symbols, so they need nothing here.
#pragma once

#include "debugger/runtimes/runtime.h"

namespace inspector::crystal {

std::unique_ptr<Runtime> open(const RuntimeContext& context);

}  // namespace inspector::crystal
