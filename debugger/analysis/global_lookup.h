// Finds the global that an ADDR operand names where there is no debugger to evaluate it. As in
// other names, its scopes may be left out. Both functions throw Error if that is ambiguous.
#pragma once

#include <optional>
#include <string>

#include "debugger/naming/names.h"

namespace inspector {

std::optional<Symbol> find_global(const Symbols& symbols, const std::string& written);

// What the root slot holds that answers print under this name: "g_table[3].next".
std::optional<Address> read_named_root(const Heap& heap, Names& names, const std::string& written,
                                       Progress& progress);

}  // namespace inspector
