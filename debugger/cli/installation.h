// Finds the other parts of autogc from where this program is, so that an installed tree can move,
// and finds the debuggers.
#pragma once

#include <string>

#include "debugger/support/error.h"

namespace inspector {

struct Part {
  const char* name;
  const char* path;  // Below the prefix.
  // Appended to `path`, this names a file that exists only if the part is installed.
  const char* proof = "";
};

inline constexpr Part kPrefix{"the collector", "", "/lib/libauto.so"};
inline constexpr Part kLldbPlugin{"the LLDB plugin", "/lib/autogc/libautogc_lldb.so"};
inline constexpr Part kGdbScript{"the GDB script", "/lib/autogc/gdb/autogc_gdb.py"};
inline constexpr Part kDropInDir{"the Boehm GC drop-in", "/lib/autogc/boehm", "/libgc.so.1"};
inline constexpr Part kBoehmExit{"the library that audits Boehm GC programs",
                                 "/lib/autogc/libautogc_boehm_exit.so"};
inline constexpr Part kPythonPath{"the Python package", "/lib/autogc/python",
                                  "/autogc/__init__.py"};

// An absolute path. Throws Error if that part was not built or installed.
std::string path_of(const Part& part);

class NotOnPath : public Error {
 public:
  using Error::Error;
};

// $AUTOGC_LLDB or $AUTOGC_GDB if set, else the best on PATH. Both throw NotOnPath if there is none,
// and Error for a variable that names no program.
std::string find_lldb();
std::string find_gdb();

}  // namespace inspector
