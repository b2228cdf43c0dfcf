// `autogc audit ... -- PROGRAM`: the audit command runs the program. What is left for here is to
// give a program on stock Boehm GC an exit checkpoint, which it cannot make by itself.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "debugger/cli/in_python.h"
#include "debugger/cli/inspect.h"
#include "debugger/cli/installation.h"
#include "debugger/cli/loader.h"
#include "debugger/cli/subcommand.h"
#include "debugger/support/file.h"

namespace inspector {
namespace {

// Only a program that loads Boehm GC gets the preloaded library, because a program built with ASan
// refuses to start with one.
bool loads_boehm(const std::string& name) {
  try {
    const std::string program = find_program(name);
    const std::optional<std::string> loader = loader_of(program);
    return loader && trace_loading(*loader, program).find("\tlibgc.so.1 => ") != std::string::npos;
  } catch (const Error&) {
    return false;  // If it cannot be run either, the audit will say so.
  }
}

bool runs_a_program(Words words) {
  return !asks_for_help(words) && std::ranges::find(words, "--") != words.end();
}

int audit_program(Words words) {
  const auto dashes = std::ranges::find(words, "--");
  if (dashes + 1 == words.end()) throw Error("a program must follow --");
  for (const Option& source : source_options()) {
    if (std::any_of(words.begin(), dashes, [&](const std::string& word) {
          return word.substr(0, word.find('=')) == source.name;
        })) {
      throw Error(source.name + " does not go with a program to run");
    }
  }

  FileDescriptor library;
  if (std::find(words.begin(), dashes, "--boehm") != dashes || loads_boehm(dashes[1])) {
    std::string path = path_of(kBoehmExit);
    if (path.find_first_of(" :") != std::string::npos) {  // LD_PRELOAD would split it.
      library = FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
      path = fmt::format("/proc/{}/fd/{}", getpid(), library.get());
    }
    prepend_to_variable("LD_PRELOAD", path);
  }
  std::vector<std::string> command = {"audit"};
  command.insert(command.end(), words.begin(), words.end());
  return inspect_here_or_in_python(command);
}

}  // namespace

extern const Subcommand kAuditSubcommand{"audit", "--rules FILE -- PROGRAM [ARGS...]",
                                         "run a program and audit its heap at each checkpoint",
                                         audit_program, runs_a_program};

}  // namespace inspector
