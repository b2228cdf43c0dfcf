#include "debugger/cli/installation.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "debugger/cli/programs.h"
#include "debugger/target/file.h"

namespace inspector {
namespace {

struct PartPlace {
  const char* path;  // Below the prefix.
  // Appended to `path`, this names a file that exists only if the part is installed.
  const char* proof;
  const char* name;
};

PartPlace place_of(Part part) {
  switch (part) {
    case Part::kPrefix:
      return {"", "/lib/libauto.so", "the collector"};
    case Part::kLldbPlugin:
      return {"/lib/autogc/libautogc_lldb.so", "", "the LLDB plugin"};
    case Part::kGdbScript:
      return {"/lib/autogc/gdb/autogc_gdb.py", "", "the GDB script"};
    case Part::kDropInDir:
      return {"/lib/autogc/boehm", "/libgc.so.1", "the Boehm GC drop-in"};
    case Part::kBoehmExit:
      return {"/lib/autogc/libautogc_boehm_exit.so", "",
              "the library that audits Boehm GC programs"};
    case Part::kPythonPath:
      break;
  }
  return {"/lib/autogc/python", "/autogc/__init__.py", "the Python package"};
}

std::string find_debugger(const char* variable, const std::vector<std::string>& names,
                          const char* title) {
  if (const char* chosen = std::getenv(variable); chosen != nullptr && *chosen != '\0') {
    if (auto path = find_on_path(chosen)) return *path;
    throw Error(fmt::format("{} is set to {}, which is not a program", variable, chosen));
  }
  for (const std::string& name : names) {
    if (auto path = find_on_path(name)) return *path;
  }
  throw NotOnPath(fmt::format("{} is not on PATH: install {}, or set {} to its path", title,
                              names[0], variable));
}

}  // namespace

std::string path_of(Part part) {
  const PartPlace place = place_of(part);
  std::string path = folder_of(folder_of(read_link("/proc/self/exe"))) + place.path;
  if (access((path + place.proof).c_str(), R_OK) != 0) {
    throw Error(fmt::format("{} was not built or installed: {}{} is missing", place.name, path,
                            place.proof));
  }
  return path;
}

std::string find_lldb() {
  constexpr int kOldestVersion = 14;
  constexpr int kNewestVersionTried = 40;
  // Debian 12's plain `lldb` is version 14, which cannot read a core as fast as 19 can.
  std::vector<std::string> names{"lldb-19", "lldb"};
  for (int version = kNewestVersionTried; version >= kOldestVersion; --version) {
    names.push_back(fmt::format("lldb-{}", version));
  }
  return find_debugger("AUTOGC_LLDB", names, "LLDB");
}

std::string find_gdb() { return find_debugger("AUTOGC_GDB", {"gdb", "gdb-multiarch"}, "GDB"); }

}  // namespace inspector
