// Whose processor a program ran on, which neither a core nor a remote debugger tells. It matters
// because Intel and AMD lay out the AVX-512 registers differently, and GDB 13 knows only Intel's
// way.
#pragma once

#include "debugger/target/target.h"

namespace inspector {

enum class ProcessorMaker { kUnknown, kIntel, kAmd };

// From what glibc's loader found out about the processor when the program started.
ProcessorMaker find_processor_maker(const Target& target);

}  // namespace inspector
