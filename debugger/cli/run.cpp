// `autogc run`: starts a Boehm GC program on the drop-in libgc.so.1, unless it needs a call that
// the drop-in lacks. The dynamic loader does the checking, in the mode that `ldd -r` uses.
#include <fmt/core.h>

#include <cstdio>
#include <map>
#include <set>
#include <sstream>

#include "debugger/cli/installation.h"
#include "debugger/cli/loader.h"
#include "debugger/cli/subcommand.h"
#include "debugger/support/file.h"
#include "debugger/support/programs.h"

namespace inspector {
namespace {

constexpr std::string_view kLibrary = "libgc.so.1";

// Reads lines such as "undefined symbol: GC_new_kind\t(/lib/libguile.so)".
void refuse_missing_imports(const std::string& trace, const std::string& name) {
  constexpr std::string_view kUndefined = "undefined symbol: ";
  std::map<std::string, std::set<std::string>> missing_by_file;
  std::istringstream lines(trace);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t tab = line.find("\t(");
    if (!line.starts_with(fmt::format("{}GC_", kUndefined)) || tab == std::string::npos) continue;
    missing_by_file[file_name_of(line.substr(tab + 2, line.size() - tab - 3))].insert(
        line.substr(kUndefined.size(), tab - kUndefined.size()));
  }
  if (missing_by_file.empty()) return;
  std::string needs;
  for (const auto& [file, symbols] : missing_by_file) {
    needs += (needs.empty() ? "" : "; ") + file + " needs ";
    for (const std::string& symbol : symbols) needs += symbol + ", ";
    needs.resize(needs.size() - 2);
  }
  throw Error(
      fmt::format("{} uses parts of Boehm GC that the drop-in lacks: {}. Run it as usual: "
                  "every command also reads a stock Boehm GC heap",
                  name, needs));
}

int run_on_drop_in(Words words) {
  if (!words.empty() && words[0] == "--") {
    words = words.subspan(1);
  } else if (!words.empty() && words[0].starts_with('-')) {
    throw Error(fmt::format("run has no option {}: use autogc run -- PROGRAM [ARGS...]", words[0]));
  }
  if (words.empty()) throw Error("run needs a program: autogc run -- PROGRAM [ARGS...]");

  const std::string folder = path_of(kDropInDir);
  const std::string library = fmt::format("{}/{}", folder, kLibrary);
  if (folder.find_first_of(":;") != std::string::npos) {
    throw Error("the loader cannot search " + folder + ", whose name has a colon or a semicolon");
  }
  prepend_to_variable("LD_LIBRARY_PATH", folder);

  const std::string program = find_program(words[0]);
  if (const std::optional<std::string> loader = loader_of(program)) {
    std::string trace = trace_loading(*loader, program);
    if (trace.find(fmt::format("\t{} => ", kLibrary)) == std::string::npos) {
      fmt::print(stderr,
                 "autogc: {} does not link {}; only what it loads or starts can use the "
                 "drop-in\n",
                 words[0], kLibrary);
    } else if (trace.find(library) == std::string::npos) {
      // The program's own RPATH comes before LD_LIBRARY_PATH.
      if (library.find(' ') != std::string::npos) {
        throw Error(words[0] + " has its own path to libgc, and the loader cannot preload " +
                    library + ", whose name has a space");
      }
      prepend_to_variable("LD_PRELOAD", library);
      trace = trace_loading(*loader, program);
    }
    refuse_missing_imports(trace, words[0]);
  }
  exec_program(words);
}

}  // namespace

extern const Subcommand kRunSubcommand{"run", "-- PROGRAM [ARGS...]",
                                       "run a Boehm GC program on libauto, with no rebuild",
                                       run_on_drop_in};

}  // namespace inspector
