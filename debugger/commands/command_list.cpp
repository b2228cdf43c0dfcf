// Turns command_list.inc into the table of commands.
#include "debugger/commands/command.h"

namespace inspector {

#define COMMAND(name) Command name##_command();
#include "debugger/commands/command_list.inc"
#undef COMMAND

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands = {
#define COMMAND(name) name##_command(),
#include "debugger/commands/command_list.inc"
#undef COMMAND
  };
  return commands;
}

std::vector<Option> all_options(const Command& command) {
  std::vector<Option> options = command.options;
  options.push_back({"--zone", "NAME", "only this zone, by name or by number from 0"});
  options.push_back({"--json", "", "answer with one JSON object"});
  options.push_back({"--help", "", "show this help"});
  return options;
}

}  // namespace inspector
