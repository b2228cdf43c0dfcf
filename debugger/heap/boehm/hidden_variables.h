// Before release 8.2, Boehm GC keeps some of its tables in variables that a stripped library has no
// symbols for. Each is found as an operand in the code of a function that uses it.
#pragma once

#include "debugger/heap/boehm/library.h"

namespace inspector::boehm {

// Fills in the finalizers, the links, the type descriptors, and whether the library is marking.
void read_hidden_variables(Library& library);

}  // namespace inspector::boehm
