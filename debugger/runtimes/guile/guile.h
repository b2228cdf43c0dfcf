// Guile 3.0: its modules' variables and its threads' Scheme frames are roots, and its objects have
// the names of their Scheme types.
#pragma once

#include "debugger/runtimes/runtime.h"

namespace inspector::guile {

std::unique_ptr<Runtime> open(const RuntimeContext& context);

}  // namespace inspector::guile
