#include "debugger/cli/help.h"

#include <fmt/core.h>

#include <cctype>

#include "debugger/cli/inspect.h"
#include "debugger/commands/help.h"

namespace inspector {

std::string top_level_help() {
  std::vector<Option> questions;
  for (const CommandSummary& command : describe_commands("autogc")) {
    questions.push_back({command.name, "", command.brief});
  }
  std::vector<Option> tools;
  for (const Subcommand* subcommand : subcommands()) {
    tools.push_back({subcommand->name, "", subcommand->brief});
  }
  return fmt::format(
      "autogc answers questions about a garbage-collected heap: libauto's or Boehm GC's.\n"
      "\n"
      "Usage: autogc COMMAND [ARGS...] --core FILE | --pid N | --snapshot FILE\n"
      "\n"
      "Commands (`gc COMMAND` in LLDB and GDB):\n{}"
      "\n"
      "What to inspect:\n{}"
      "\n"
      "Tools:\n{}"
      "\n"
      "Examples:\n"
      "  autogc top --pid 4242                   what keeps the most memory alive\n"
      "  autogc roots g_document --core core     why that block is alive\n"
      "  autogc roots --help                     a command's options, with an example\n"
      "\n"
      "Exit status: 0 answered or passed; 1 an audit or verify found something; 2 could not "
      "answer.\n",
      list_options(questions), list_options(source_options()), list_options(tools));
}

std::string subcommand_help(const Subcommand& subcommand) {
  const std::string usage =
      fmt::format("Usage: autogc {} {}\n\n{}{}.\n", subcommand.name, subcommand.arguments,
                  static_cast<char>(std::toupper(subcommand.brief[0])), subcommand.brief + 1);
  if (subcommand.options.empty()) return usage;
  return usage + "\nOptions:\n" + list_options(subcommand.options);
}

}  // namespace inspector
