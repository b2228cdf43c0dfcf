// What a debugger prints when a watch has stopped the program.
#pragma once

#include <memory>

#include "debugger/commands/command.h"

namespace inspector {

// Also selects the program's own frame, and ends the watches of a debugger's whose blocks have
// died.
std::unique_ptr<Result> report_stop(Request& request);

}  // namespace inspector
