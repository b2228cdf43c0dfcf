// Types from a language's runtime, which knows its objects by their tags and by what holds them.
#pragma once

#include <memory>

#include "debugger/naming/type_provider.h"
#include "debugger/naming/types_by_name.h"

namespace inspector {

class Runtimes;

std::unique_ptr<TypeProvider> provide_runtime_types(Runtimes& runtimes, TypesByName& types,
                                                    Shapes& shapes);

}  // namespace inspector
