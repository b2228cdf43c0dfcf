#include "debugger/cli/installation.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <vector>

#include "debugger/support/file.h"
#include "debugger/support/programs.h"

namespace inspector {
namespace {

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

std::string path_of(const Part& part) {
  std::string path = folder_of(folder_of(read_link("/proc/self/exe"))) + part.path;
  if (access((path + part.proof).c_str(), R_OK) != 0) {
    throw Error(
        fmt::format("{} was not built or installed: {}{} is missing", part.name, path, part.proof));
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
