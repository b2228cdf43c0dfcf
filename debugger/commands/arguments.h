// Splits a command's words into options and operands. Only a word such as --name is an option, so
// an expression may hold "-" and "->"; after "--" every word is an operand.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "debugger/support/error.h"

namespace inspector {

struct Option {
  std::string name;   // "--max-paths"
  std::string value;  // As help shows it; empty for a flag. "N" is a count, "BYTES" a size.
  std::string help;   // In lower case, with the default: "show at most N paths (10)".
  bool repeats = false;
};

struct Arguments {
  std::vector<std::pair<std::string, std::string>> options;  // Name and value, in order.
  std::vector<std::string> operands;
};

// The words do not fit the command. run_command() adds a pointer to --help.
class UsageError : public Error {
 public:
  using Error::Error;
};

// Throws UsageError for an unknown option, a missing value, or one given twice that does not
// repeat.
Arguments parse_arguments(std::span<const Option> options, std::span<const std::string> words);

// Whether --help or -h comes before any "--".
bool asks_for_help(std::span<const std::string> words);

}  // namespace inspector
