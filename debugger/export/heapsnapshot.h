// The reachable blocks as a .heapsnapshot, which Chrome DevTools, VS Code and memlab open.
#pragma once

#include <string>
#include <vector>

#include "debugger/analysis/view.h"
#include "debugger/support/output_file.h"

namespace inspector {

// Returns warnings about what the format could not hold.
std::vector<std::string> write_heapsnapshot(OutputFile& file, View& view);

}  // namespace inspector
