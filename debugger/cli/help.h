// The autogc program's help, made from the definitions of its commands.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "debugger/cli/subcommand.h"

namespace inspector {

// Heap commands and subcommands together, each with every option that it takes in the shell.
std::vector<CommandSummary> describe_shell_commands();

std::string top_level_help();
std::string subcommand_help(const Subcommand& subcommand);
// An indented line for each, with the descriptions in one column.
std::string list_options(std::span<const OptionSummary> options);

}  // namespace inspector
