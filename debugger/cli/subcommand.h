// What the autogc program does besides questions about a heap. To add one, write a file that
// defines a Subcommand, and name it in subcommands.cpp.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "debugger/commands/run_command.h"

namespace inspector {

using Words = std::span<const std::string>;

struct Subcommand {
  const char* name;
  const char* arguments;  // As in a usage line: "-- PROGRAM [ARGS...]".
  const char* brief;      // In lower case.
  // Gets the words after the name and returns the exit status. An Error that it throws is printed,
  // with status 2.
  int (*run)(Words words);
  // Set where a heap command has the same name: whether these words are for the subcommand.
  bool (*claims)(Words words) = nullptr;
  std::vector<Option> options = {};  // For help and completion.
  // Whether all words, even --help, go to the program that the subcommand starts. Otherwise main()
  // answers --help.
  bool hands_on_all_words = false;
};

std::span<const Subcommand* const> subcommands();

}  // namespace inspector
