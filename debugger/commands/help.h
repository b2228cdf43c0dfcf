// Help, made from the commands' own definitions.
#pragma once

#include <span>
#include <string>

#include "debugger/commands/command.h"

namespace inspector {

// An indented line for each, with the descriptions in one column.
std::string list_options(std::span<const Option> options);

std::string overview_help(const std::string& prefix);
std::string command_help(const Command& command, const std::string& prefix);

}  // namespace inspector
