// Embeddable Common Lisp: the values and functions of its symbols, its dynamic bindings and its own
// stacks are roots, and its objects have the names of their Lisp types.
#pragma once

#include "debugger/runtimes/runtime.h"

namespace inspector::ecl {

std::unique_ptr<Runtime> open(const RuntimeContext& context);

}  // namespace inspector::ecl
