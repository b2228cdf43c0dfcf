// The autogc program's help, made from the definitions of its commands.
#pragma once

#include <string>

#include "debugger/cli/subcommand.h"

namespace inspector {

std::string top_level_help();
std::string subcommand_help(const Subcommand& subcommand);

}  // namespace inspector
