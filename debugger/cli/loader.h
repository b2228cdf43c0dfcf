// Asks the dynamic loader what a program would load, and tells it what else to.
#pragma once

#include <optional>
#include <string>

namespace inspector {

// The file that a command's first word stands for. Throws Error if there is none.
std::string find_program(const std::string& name);
// Nothing for a script. Throws Error for a program whose libraries cannot be replaced.
std::optional<std::string> loader_of(const std::string& program);
// The loader's list of a program's libraries and unresolved symbols. The program does not run.
std::string trace_loading(const std::string& loader, const std::string& program);
// For a list such as LD_PRELOAD in this process's environment.
void prepend_to_variable(const char* name, const std::string& entry);

}  // namespace inspector
