// Other programs: finding one on PATH, becoming it, or running it for what it prints.
#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace inspector {

// The executable file that a command's first word stands for.
std::optional<std::string> find_on_path(const std::string& name);

// Replaces this process. Throws Error if it cannot.
[[noreturn]] void exec_program(std::span<const std::string> words);

// Standard output and standard error together. `settings` are "NAME=value" entries to put before
// the environment. Throws Error if the program cannot be started.
std::string output_of(const std::vector<std::string>& words,
                      const std::vector<std::string>& settings = {});

void end_child(pid_t child);

}  // namespace inspector
