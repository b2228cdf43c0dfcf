// Makes LLDB hand the collector's stop signals to the program without stopping or reporting them.
#pragma once

#include <lldb/API/SBDebugger.h>

namespace inspector {

// Holds for the debugger's present processes and all that it starts later.
void pass_stop_signals(lldb::SBDebugger& debugger);

}  // namespace inspector
