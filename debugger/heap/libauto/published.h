// Finds the struct from which libauto publishes everything else.
#pragma once

#include <optional>

#include "debugger/symbols/symbols.h"

namespace inspector::auto_heap {

// By its symbol.
std::optional<Address> find_published_heap(const Target& target, const Symbols& symbols);

// A stripped static program has no symbol for the published heap, and nor has a library whose file
// is gone. The struct starts with a magic number, and is in initialised data, which comes first.
std::optional<Address> search_for_published_heap(const Target& target, const Symbols& symbols);

}  // namespace inspector::auto_heap
