#include "debugger/commands/help.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace inspector {
namespace {

constexpr std::size_t kWidth = 80;

void write_wrapped(TextWriter& text, std::string_view prose) {
  while (!prose.empty()) {
    std::size_t end = std::min(prose.find('\n'), prose.size());
    if (end > kWidth) end = std::min({prose.rfind(' ', kWidth), prose.find(' ', kWidth), end});
    text.line(prose.substr(0, end));
    prose.remove_prefix(std::min(end + 1, prose.size()));
  }
}

std::string joined(const std::string& first, const std::string& second) {
  return second.empty() ? first : first + " " + second;
}

}  // namespace

std::string list_options(std::span<const Option> options) {
  Table table;
  for (const Option& option : options) table.add({joined(option.name, option.value), option.help});
  TextWriter text;
  text.table(table, 2);
  return text.str();
}

std::string overview_help(const std::string& prefix) {
  std::vector<Option> commands;
  for (const Command& command : all_commands()) {
    commands.push_back({command.name, command.operands, command.brief});
  }
  return fmt::format(
      "Usage: {0} COMMAND [OPTIONS]\n\n{1}\n"
      "`{0} COMMAND --help` has each command's options and an example.\n",
      prefix, list_options(commands));
}

std::string command_help(const Command& command, const std::string& prefix) {
  TextWriter text;
  text.line(fmt::format("Usage: {} {} [OPTIONS]", prefix, joined(command.name, command.operands)));
  text.gap();
  std::string prose = joined(command.brief + ".", command.description);
  prose[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(prose[0])));
  write_wrapped(text, prose);
  text.gap();
  text.line("Options:");
  text.verbatim(list_options(all_options(command)));
  text.gap();
  text.line("Example:");
  text.line(joined(prefix, command.example), 2);
  return text.str();
}

}  // namespace inspector
