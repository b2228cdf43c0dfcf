// `autogc lldb`: starts LLDB with the plugin loaded.
#include "debugger/cli/installation.h"
#include "debugger/cli/programs.h"
#include "debugger/cli/subcommand.h"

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
                                "plugin load " + quote_for_lldb(path_of(Part::kLldbPlugin))};
  line.insert(line.end(), words.begin(), words.end());
  exec_program(line);
}

}  // namespace

extern const Subcommand kLldbSubcommand{.name = "lldb",
                                        .arguments = "[ARGS...]",
                                        .brief = "start LLDB with the gc commands loaded",
                                        .run = run_lldb,
                                        .hands_on_all_words = true};

}  // namespace inspector
