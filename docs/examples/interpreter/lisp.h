// The interpreter's interface. It has one global scope, and is for one thread.
#pragma once

#include <string_view>

#include "values.h"

namespace lisp {

// The list of the expressions in `source`.
Value* read(std::string_view source);

void define_builtins();

// Evaluates each expression in turn, and returns the value of the last. Throws Error.
Value* run(std::string_view source);

}  // namespace lisp
