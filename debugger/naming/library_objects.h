// Provides the types of what the compiler and the standard library allocate around a program's
// objects: a shared_ptr's control block, libc++'s wrapper for a closure, a coroutine's frame and a
// thrown exception. Each is recognised by its own words, and is shown as the object inside it.
#pragma once

#include <memory>

#include "debugger/naming/type_provider.h"
#include "debugger/naming/types_by_name.h"

namespace inspector {

std::unique_ptr<TypeProvider> provide_library_objects(const Target& target, const Symbols& symbols,
                                                      Types& types, TypesByName& by_name,
                                                      Shapes& shapes);

}  // namespace inspector
