// `autogc config`: prints where a part is, for init files and build scripts.
#include <array>

#include "debugger/cli/installation.h"
#include "debugger/cli/subcommand.h"
#include "debugger/cli/terminal.h"

namespace inspector {
namespace {

struct Choice {
  const char* option;
  Part part;
  const char* help;
};

constexpr std::array<Choice, 5> kChoices{{
    {"--prefix", kPrefix, "the folder with include/ and lib/, for CMAKE_PREFIX_PATH"},
    {"--lldb-plugin", kLldbPlugin, "the file for LLDB's `plugin load`"},
    {"--gdb-script", kGdbScript, "the file for GDB's `source`"},
    {"--drop-in-dir", kDropInDir, "the folder of libgc.so.1, for LD_LIBRARY_PATH"},
    {"--python-path", kPythonPath, "the folder of the autogc package, for PYTHONPATH"},
}};

Part part_for(const std::string& option) {
  for (const Choice& choice : kChoices) {
    if (option == choice.option) return choice.part;
  }
  throw Error("config has no option " + option + "; see `autogc config --help`");
}

int run_config(Words words) {
  std::string text;
  if (words.empty()) {
    for (const Choice& choice : kChoices) text += std::string(" ") + choice.option;
    throw Error("say which path, with one of" + text);
  }
  for (const std::string& word : words) text += path_of(part_for(word)) + "\n";
  print_output(text);
  return 0;
}

std::vector<Option> summarize_choices() {
  std::vector<Option> options;
  for (const Choice& choice : kChoices) options.push_back({choice.option, "", choice.help});
  return options;
}

}  // namespace

extern const Subcommand kConfigSubcommand{
    "config",   "OPTION...", "print where a part of autogc is installed",
    run_config, nullptr,     summarize_choices()};

}  // namespace inspector
