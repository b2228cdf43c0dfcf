// Provides the class whose vtable pointer is at the start of a block, or behind an allocator's
// header.
#pragma once

#include <memory>

#include "debugger/naming/type_provider.h"
#include "debugger/naming/types_by_name.h"

namespace inspector {

// The demangled name in a std::type_info; empty if it cannot be read.
std::string name_in_type_info(MemoryCache& memory, Address type_info);

std::unique_ptr<TypeProvider> provide_vtable_types(const Target& target, const Symbols& symbols,
                                                   Types& types, TypesByName& by_name,
                                                   Shapes& shapes);

}  // namespace inspector
