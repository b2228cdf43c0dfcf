// Other programs: finding one on PATH, becoming it, starting it, or running it for its output.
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

// One of a new program's standard streams, and the descriptor of ours that it is to be.
struct Redirection {
  int stream;
  int descriptor;
};

// `settings` are "NAME=value" entries that override the environment. Throws Error on failure.
pid_t start_program(std::span<const std::string> words, std::span<const std::string> settings,
                    const std::vector<Redirection>& redirections);

// Starts a program so, and returns its standard output and standard error together.
std::string output_of(const std::vector<std::string>& words,
                      const std::vector<std::string>& settings = {});

struct Filtered {
  std::string output;
  std::string errors;
};

// Runs a program to its end with `input` as its standard input. There is no exit status, because a
// debugger that we run inside may reap the child before we do.
Filtered filter_through(const std::vector<std::string>& words, const std::string& input);

void end_child(pid_t child);

}  // namespace inspector
