// Finds the other parts of autogc from where this program is, so that an installed tree can move,
// and finds the debuggers.
#pragma once

#include <string>

#include "debugger/support/error.h"

namespace inspector {

enum class Part { kPrefix, kLldbPlugin, kGdbScript, kDropInDir, kBoehmExit, kPythonPath };

// An absolute path. Throws Error if that part was not built or installed.
std::string path_of(Part part);

class NotOnPath : public Error {
 public:
  using Error::Error;
};

// $AUTOGC_LLDB or $AUTOGC_GDB if set, else the best on PATH. Both throw NotOnPath if there is none,
// and Error for a variable that names no program.
std::string find_lldb();
std::string find_gdb();

}  // namespace inspector
