// What the fuzz targets share. Bad input may give an Error; anything else that goes wrong is a bug.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "debugger/commands/run_command.h"

// Returns 0 if the input was accepted, and kRefused if it gave an Error.
int try_input(const std::uint8_t* data, std::size_t size);
inline constexpr int kRefused = 1;

namespace inspector {

inline void require(bool condition, const std::string& promise) {
  if (condition) return;
  std::fprintf(stderr, "broken promise: %s\n", promise.c_str());
  std::abort();
}

// The byte chooses one of the commands, and its top bit asks for JSON.
inline std::vector<std::string> choose_command(
    const std::vector<std::vector<std::string>>& commands, std::uint8_t choice) {
  std::vector<std::string> words = commands[choice % 128 % commands.size()];
  if (choice >= 128) words.emplace_back("--json");
  return words;
}

inline void run_and_check(const std::shared_ptr<Session>& session, std::vector<std::string> words) {
  const FrontEnd front_end{.prefix = "gc", .session = [&] { return session; }};
  const CommandOutput output = run_command(front_end, words);
  // The first two errors are bugs, since a small input must not exhaust memory. The other two mean
  // that our own command line is wrong, so that the run would test nothing.
  for (const char* sign : {"the inspector failed", "ran out of memory", "no command", "--help`"}) {
    require(output.error.find(sign) == std::string::npos, words[0] + ": " + output.error);
  }
  require(output.text.find('\x1b') == std::string::npos, "output has no terminal escapes");
}

}  // namespace inspector
