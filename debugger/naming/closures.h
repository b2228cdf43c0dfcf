// Finds the type that a std::function or an autogc::Function has erased. The function object keeps
// the address of code that was instantiated for that type, and the debug info of that code names
// the type.
#pragma once

#include <optional>

#include "debugger/heap/memory_cache.h"
#include "debugger/symbols/types.h"

namespace inspector {

// The class that has the code at `pc` as a member function; null if unknown.
const Type* class_of_code(Types& types, Address pc);

struct ManagedClosure {
  const Type* type;
  bool is_inside;  // It lies in the std::function itself, and not in memory of its own.
};
// For libstdc++, from the std::function's manager function.
std::optional<ManagedClosure> closure_of_manager(Types& types, Address manager);

// For an autogc::Function, from the function that calls its closure; null if unknown.
const Type* closure_of_caller(Types& types, Address caller);

// For libc++, which wraps the closure in a class with a vtable: the closure as a field of that.
std::optional<Field> closure_of_vtable(Types& types, MemoryCache& memory, Address vtable);

}  // namespace inspector
