// This is written by hand because operands are a debugger's expressions. Option libraries give
// words such as "-1", "++" and "[a,b]" meanings of their own.
#include "debugger/commands/arguments.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <string_view>

#include "debugger/support/error.h"

namespace inspector {
namespace {

constexpr std::string_view kEndOfOptions = "--";

bool is_option(const std::string& word) {
  return word.size() > 2 && word.starts_with("--") &&
         std::isalpha(static_cast<unsigned char>(word[2])) != 0;
}

}  // namespace

Arguments parse_arguments(std::span<const Option> options, std::span<const std::string> words) {
  Arguments arguments;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == kEndOfOptions) {
      arguments.operands.insert(arguments.operands.end(), word + 1, words.end());
      break;
    }
    if (!is_option(*word)) {
      arguments.operands.push_back(*word);
      continue;
    }
    const std::string name = word->substr(0, word->find('='));
    const auto option = std::ranges::find(options, name, &Option::name);
    if (option == options.end()) throw UsageError("there is no option " + name);
    const bool takes_value = !option->value.empty();
    std::string value;
    if (name.size() < word->size()) {
      if (!takes_value) throw UsageError(name + " takes no value");
      value = word->substr(name.size() + 1);
    } else if (takes_value) {
      if (++word == words.end() || is_option(*word) || *word == kEndOfOptions) {
        throw UsageError(fmt::format("{0} needs a value: {0} {1}", name, option->value));
      }
      value = *word;
    }
    const auto is_same = [&](const auto& earlier) { return earlier.first == name; };
    if (takes_value && !option->repeats && std::ranges::any_of(arguments.options, is_same)) {
      throw UsageError(name + " may be given only once");
    }
    arguments.options.emplace_back(name, std::move(value));
  }
  return arguments;
}

bool asks_for_help(std::span<const std::string> words) {
  return std::any_of(words.begin(), std::ranges::find(words, kEndOfOptions),
                     [](const std::string& word) { return word == "--help" || word == "-h"; });
}

}  // namespace inspector
