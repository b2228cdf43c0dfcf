// Provides the type that the program told its collector when it allocated a block.
#pragma once

#include <memory>

#include "debugger/naming/type_provider.h"
#include "debugger/naming/types_by_name.h"

namespace inspector {

std::unique_ptr<TypeProvider> provide_recorded_types(const Heap& heap, TypesByName& types,
                                                     Shapes& shapes);

}  // namespace inspector
