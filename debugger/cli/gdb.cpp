// `autogc gdb`: starts GDB with the commands loaded.
#include "debugger/cli/installation.h"
#include "debugger/cli/subcommand.h"

namespace inspector {
namespace {

int run_gdb(Words words) {
  // "source" takes the rest of its line as the file's name, spaces and all.
  std::vector<std::string> line{find_gdb(), "-iex", "source " + path_of(Part::kGdbScript)};
  line.insert(line.end(), words.begin(), words.end());
  exec_program(line);
}

}  // namespace

extern const Subcommand kGdbSubcommand{"gdb", "[ARGS...]", "start GDB with the gc commands loaded",
                                       run_gdb};

}  // namespace inspector
