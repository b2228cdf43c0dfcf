// Names for a stopped program's heap, from its debug info and what it told its collector.
#pragma once

#include <memory>

#include "debugger/naming/names.h"

namespace inspector {

class Runtimes;

// Reads nothing until asked. All the arguments must outlive the result.
std::unique_ptr<Names> name_from_debug_info(const Target& target, const Symbols& symbols,
                                            const Heap& heap, Progress& progress,
                                            Runtimes* runtimes = nullptr);

}  // namespace inspector
