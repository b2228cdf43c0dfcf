// The reachable blocks as a .heapsnapshot, which Chrome DevTools, VS Code and memlab open.
#pragma once

#include <string>
#include <vector>

#include "debugger/graph/paths.h"
#include "debugger/naming/names.h"
#include "debugger/support/output_file.h"

namespace inspector {

// Returns warnings about what the format could not hold.
std::vector<std::string> write_heapsnapshot(OutputFile& file, const Graph& graph,
                                            const Reachability& reachability, Names& names,
                                            Progress& progress);

}  // namespace inspector
