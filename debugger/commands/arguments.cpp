#include "debugger/commands/arguments.h"

#include <fmt/core.h>

// The umbrella header would do, at half as much again to compile.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cctype>

#include "debugger/support/error.h"

namespace inspector {
namespace {

// CLI11 gives "-1", "++" and "[a,b]" meanings of its own, so what is no option is disguised.
constexpr char kDisguise = ' ';

std::vector<std::string> disguise(std::span<const Option> options,
                                  std::span<const std::string> words) {
  std::vector<std::string> result;
  bool options_ended = false;
  const Option* needs_value = nullptr;
  for (const std::string& word : words) {
    const bool is_option = !options_ended && word.size() > 2 && word.starts_with("--") &&
                           std::isalpha(static_cast<unsigned char>(word[2])) != 0;
    if (!is_option) {
      const bool ends_options = !options_ended && word == "--";
      if (ends_options && needs_value != nullptr) break;
      options_ended |= ends_options;
      if (!ends_options) result.push_back(kDisguise + word);
      needs_value = nullptr;
      continue;
    }
    if (needs_value != nullptr) break;
    const std::string name = word.substr(0, word.find('='));
    const auto option = std::find_if(options.begin(), options.end(),
                                     [&](const Option& known) { return known.name == name; });
    if (option == options.end()) throw Error("there is no option " + name);
    result.push_back(name);
    if (name.size() < word.size()) {
      if (option->value.empty()) throw Error(name + " takes no value");
      result.push_back(kDisguise + word.substr(name.size() + 1));
    } else if (!option->value.empty()) {
      needs_value = &*option;
    }
  }
  if (needs_value != nullptr) {
    throw Error(fmt::format("{0} needs a value: {0} {1}", needs_value->name, needs_value->value));
  }
  return result;
}

}  // namespace

Arguments parse_arguments(std::span<const Option> options, std::span<const std::string> words) {
  CLI::App app;
  app.set_help_flag();
  for (const Option& option : options) {
    if (option.value.empty()) {
      app.add_flag(option.name);
    } else {
      app.add_option(option.name)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
  }
  app.allow_extras();

  std::vector<std::string> reversed = disguise(options, words);
  std::reverse(reversed.begin(), reversed.end());
  try {
    app.parse(reversed);
  } catch (const CLI::Error& error) {
    throw Error(error.what());
  }

  Arguments arguments;
  for (const std::string& word : app.remaining()) arguments.operands.push_back(word.substr(1));
  for (const Option& option : options) {
    const std::vector<std::string>& values = app.get_option(option.name)->results();
    if (values.size() > 1 && !option.repeats && !option.value.empty()) {
      throw Error(option.name + " may be given only once");
    }
    for (const std::string& value : values) {
      arguments.options.emplace_back(option.name, option.value.empty() ? "" : value.substr(1));
    }
  }
  return arguments;
}

}  // namespace inspector
