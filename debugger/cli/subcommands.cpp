#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstring>

#include "debugger/cli/help.h"
#include "debugger/cli/subcommand.h"
#include "debugger/cli/terminal.h"

namespace inspector {

extern const Subcommand kLldbSubcommand;
extern const Subcommand kGdbSubcommand;
extern const Subcommand kRunSubcommand;
extern const Subcommand kAuditSubcommand;
extern const Subcommand kConfigSubcommand;
extern const Subcommand kDoctorSubcommand;
extern const Subcommand kCompletionSubcommand;
extern const Subcommand kManPageSubcommand;

std::span<const Subcommand* const> subcommands() {
  static constexpr std::array kAll{
      // In the order in which help lists them.
      &kLldbSubcommand,   &kGdbSubcommand,    &kRunSubcommand,        &kAuditSubcommand,
      &kConfigSubcommand, &kDoctorSubcommand, &kCompletionSubcommand, &kManPageSubcommand,
  };
  return kAll;
}

bool asks_for_help(Words words) {
  return std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"),
                     [](const std::string& word) { return word == "--help" || word == "-h"; });
}

int print_help(const Subcommand& subcommand) {
  std::string text =
      fmt::format("Usage: autogc {} {}\n\n{}{}.\n", subcommand.name, subcommand.arguments,
                  static_cast<char>(std::toupper(subcommand.brief[0])), subcommand.brief + 1);
  if (!subcommand.options.empty()) text += "\nOptions:\n" + list_options(subcommand.options);
  print_output(text);
  return 0;
}

void exec_program(Words command_line) {
  std::vector<char*> arguments;
  for (const std::string& word : command_line) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  throw Error(fmt::format("cannot run {}: {}", command_line[0], std::strerror(errno)));
}

}  // namespace inspector
