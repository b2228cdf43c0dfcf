#include "debugger/cli/installation.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <string_view>
#include <vector>

#include "debugger/support/error.h"
#include "debugger/target/file.h"

namespace inspector {
namespace {

struct PartPlace {
  const char* path;   // Below lib/autogc/.
  const char* proof;  // What to add to the path for a file that must be there.
  const char* name;
};

PartPlace place_of(Part part) {
  switch (part) {
    case Part::kLldbPlugin:
      return {"libautogc_lldb.so", "", "the LLDB plugin"};
    case Part::kGdbScript:
      return {"gdb/autogc_gdb.py", "", "the GDB script"};
    case Part::kDropInDir:
      return {"boehm", "/libgc.so.1", "the Boehm GC drop-in"};
    case Part::kBoehmExit:
      return {"libautogc_boehm_exit.so", "", "the library that audits Boehm GC programs"};
    case Part::kPythonPath:
      break;
  }
  return {"python", "/autogc/__init__.py", "the Python package"};
}

bool is_program(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> find_on_path(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_program(name) ? std::optional(name) : std::nullopt;
  }
  const char* variable = std::getenv("PATH");
  std::string_view folders = variable == nullptr ? "/usr/bin:/bin" : variable;
  while (true) {
    const std::string_view folder = folders.substr(0, folders.find(':'));
    std::string path = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (is_program(path)) return path;
    if (folder.size() == folders.size()) return std::nullopt;
    folders.remove_prefix(folder.size() + 1);
  }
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
  throw Error(fmt::format("{} is not on PATH: install {}, or set {} to its path", title, names[0],
                          variable));
}

}  // namespace

std::string path_of(Part part) {
  const PartPlace place = place_of(part);
  const std::string prefix = folder_of(folder_of(read_link("/proc/self/exe")));
  std::string path = fmt::format("{}/lib/autogc/{}", prefix, place.path);
  if (access((path + place.proof).c_str(), R_OK) != 0) {
    throw Error(fmt::format("{} was not built or installed: {}{} is missing", place.name, path,
                            place.proof));
  }
  return path;
}

std::string find_lldb() {
  constexpr int kOldestVersion = 14;
  constexpr int kNewestVersionTried = 40;
  // The version whose headers the plugin is built with comes first.
  std::vector<std::string> names{"lldb-19", "lldb"};
  for (int version = kNewestVersionTried; version >= kOldestVersion; --version) {
    names.push_back(fmt::format("lldb-{}", version));
  }
  return find_debugger("AUTOGC_LLDB", names, "LLDB");
}

std::string find_gdb() { return find_debugger("AUTOGC_GDB", {"gdb", "gdb-multiarch"}, "GDB"); }

}  // namespace inspector
