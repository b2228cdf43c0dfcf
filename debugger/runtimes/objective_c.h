// GNU Objective-C: each object starts with its class, which has the names of its instance
// variables.
#pragma once

#include "debugger/runtimes/runtime.h"

namespace inspector {

std::unique_ptr<Runtime> open_objective_c(const RuntimeContext& context);

}  // namespace inspector
