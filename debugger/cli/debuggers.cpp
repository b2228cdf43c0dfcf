// `autogc lldb` and `autogc gdb`: start a debugger with the gc commands loaded.
#include "debugger/cli/installation.h"
#include "debugger/cli/subcommand.h"
#include "debugger/support/error.h"
#include "debugger/support/programs.h"

namespace inspector {
namespace {

std::string quote_for_lldb(const std::string& word) {
  std::string quoted = "\"";
  for (const char letter : word) {
    if (letter == '"' || letter == '\\' || letter == '`') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

int run_lldb(Words words) {
  std::vector<std::string> line{find_lldb(), "-O",
                                "plugin load " + quote_for_lldb(path_of(kLldbPlugin))};
  line.insert(line.end(), words.begin(), words.end());
  exec_program(line);
}

int run_gdb(Words words) {
  const std::string gdb = find_gdb();
  // A GDB without Python would read the script as its own commands, and take `gc` for `gcore`.
  if (output_of({gdb, "--configuration"}).find("--without-python\n") != std::string::npos) {
    throw Error(gdb +
                " was built without Python, which the gc commands need; install one with it,"
                " or save a core with `gcore` and use `autogc COMMAND --core FILE`");
  }
  // "source" takes the rest of its line as the file's name, spaces and all.
  std::vector<std::string> line{gdb, "-iex", "source " + path_of(kGdbScript)};
  line.insert(line.end(), words.begin(), words.end());
  exec_program(line);
}

}  // namespace

extern const Subcommand kLldbSubcommand{.name = "lldb",
                                        .arguments = "[ARGS...]",
                                        .brief = "start LLDB with the gc commands loaded",
                                        .run = run_lldb,
                                        .hands_on_all_words = true};

extern const Subcommand kGdbSubcommand{.name = "gdb",
                                       .arguments = "[ARGS...]",
                                       .brief = "start GDB with the gc commands loaded",
                                       .run = run_gdb,
                                       .hands_on_all_words = true};

}  // namespace inspector
