// Runs a heap command on the core, process or snapshot that its words name.
#pragma once

#include <vector>

#include "debugger/cli/subcommand.h"

namespace inspector {

// The options that every heap command takes in the shell: --core and the rest.
const std::vector<Option>& source_options();

// `words` holds the command's name, and source options anywhere. Returns the exit status.
int inspect(Words words);

}  // namespace inspector
