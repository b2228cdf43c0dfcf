// Short-lived children of the autogc program, for asking other tools what they can do.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace inspector {

void end_child(pid_t child);

// Runs a command line, and returns its standard output and standard error together.
std::string output_of(std::vector<std::string> words);

}  // namespace inspector
