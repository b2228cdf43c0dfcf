// Writes the key of a map's element as a program would: 42, kGreen or "main".
#pragma once

#include <string>

#include "debugger/naming/choices.h"

namespace inspector {

// Empty unless the key is an integer, an enum, a string or a string_view, and can be read.
std::string write_key(Types& types, Choices& choices, MemoryCache& memory, const Type& type,
                      Address key);

}  // namespace inspector
