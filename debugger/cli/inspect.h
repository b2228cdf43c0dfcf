// Runs a heap command on the core, process or snapshot that its words name.
#pragma once

#include <functional>
#include <vector>

#include "debugger/cli/subcommand.h"
#include "debugger/runtimes/plugins.h"

namespace inspector {

// The options that every heap command takes in the shell: --core and the rest.
const std::vector<Option>& source_options();

// `words` holds the command's name, and source options anywhere. Returns the exit status.
// `load_plugins` is called if there is a --plugin, with the value of each.
int inspect(Words words, const std::function<Plugins(Words names)>& load_plugins);

// Returns the status that `work` gives. If it throws, this prints the error and gives status 2.
int report_failure_of(const std::function<int()>& work);

}  // namespace inspector
