// Help, made from the commands' own definitions.
#pragma once

#include <string>

#include "debugger/commands/command.h"

namespace inspector {

std::string overview_help(const std::string& prefix);
std::string command_help(const Command& command, const std::string& prefix);

}  // namespace inspector
