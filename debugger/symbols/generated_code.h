// Tells the constructors and assignments that the compiler has written from the program's own code.
// Their line is that of their class, which says nothing about who copied an object.
#pragma once

#include <vector>

#include "debugger/symbols/symbols.h"

namespace inspector {

// As Symbols::inlined_call_sites(), but such a function's location has no function name and no
// line.
std::vector<SourceLocation> written_call_sites(const Symbols& symbols, Address return_address);
inline bool is_generated(const SourceLocation& location) {
  return location.function.empty() && location.line == 0;
}

}  // namespace inspector
