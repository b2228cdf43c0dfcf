// Finds the other parts of autogc from where this program is, so that an installed tree can move,
// and finds the debuggers.
#pragma once

#include <string>

namespace inspector {

enum class Part { kLldbPlugin, kGdbScript, kDropInDir, kBoehmExit, kPythonPath };

// An absolute path. Throws Error if that part was not built or installed.
std::string path_of(Part part);

// $AUTOGC_LLDB or $AUTOGC_GDB if set, else the best on PATH. Both throw Error if there is none.
std::string find_lldb();
std::string find_gdb();

}  // namespace inspector
