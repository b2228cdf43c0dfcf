// `autogc completion`: prints a script that completes commands and options in a shell.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/cli/inspect.h"
#include "debugger/cli/subcommand.h"
#include "debugger/cli/terminal.h"

namespace inspector {
namespace {

// Heap commands and subcommands together, each with every option that it takes in the shell.
std::vector<CommandSummary> describe_shell_commands() {
  std::vector<CommandSummary> commands = describe_commands("autogc");
  for (CommandSummary& command : commands) {
    command.options.insert(command.options.end(), source_options().begin(), source_options().end());
  }
  for (const Subcommand* tool : subcommands()) {
    auto same = std::ranges::find(commands, std::string(tool->name), &CommandSummary::name);
    if (same == commands.end()) same = commands.insert(same, {tool->name, tool->brief});
    same->options.insert(same->options.end(), tool->options.begin(), tool->options.end());
  }
  return commands;
}

std::string bash_script() {
  std::string names;
  std::string cases;
  for (const CommandSummary& command : describe_shell_commands()) {
    names += " " + command.name;
    std::string options;
    for (const Option& option : command.options) options += " " + option.name;
    if (!options.empty())
      cases += fmt::format("    {}) words='{}' ;;\n", command.name, options.substr(1));
  }
  return fmt::format(
      R"(# Completion for autogc. Whatever it does not offer is completed as a file name.
_autogc() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  COMPREPLY=()
  case ${{COMP_WORDS[1]}} in
{}  esac
  if ((COMP_CWORD == 1)) || [[ ${{COMP_WORDS[1]}} == help ]]; then
    words='help{} --help --version'
  elif [[ $word != -* || " ${{COMP_WORDS[*]:0:COMP_CWORD}} " == *' -- '* ]]; then
    return
  fi
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _autogc autogc
)",
      cases, names);
}

int run_completion(Words words) {
  if (words.size() != 1 || words[0] != "bash") {
    throw Error("name the shell: `autogc completion bash` (zsh reads it after bashcompinit)");
  }
  print_output(bash_script());
  return 0;
}

}  // namespace

extern const Subcommand kCompletionSubcommand{"completion", "bash",
                                              "print a script for tab completion", run_completion};

}  // namespace inspector
