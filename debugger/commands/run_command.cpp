#include "debugger/commands/run_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <new>

#include "debugger/commands/command.h"
#include "debugger/commands/help.h"

namespace inspector {
namespace {

constexpr int kJsonSchema = 1;

const Command& find_command(const std::string& name, const std::string& prefix) {
  for (const Command& command : all_commands()) {
    if (command.name == name) return command;
  }
  throw Error(fmt::format("there is no command '{}'; `{} help` lists them", name, prefix));
}

std::vector<std::string> gather_warnings(const Request& request, const Result& result) {
  std::vector<std::string> all;
  if (Session* session = request.session_if_open()) all = session->warnings();
  for (const std::vector<std::string>& more : {request.warnings(), result.warnings}) {
    for (const std::string& warning : more) {
      if (std::ranges::find(all, warning) == all.end()) all.push_back(warning);
    }
  }
  return all;
}

// What a command makes of a dead process's memory, be it an answer or an error, would mislead.
std::unique_ptr<Result> run_on_living_target(const Command& command, Request& request) {
  const auto throw_if_dead = [&] {
    const Session* session = request.session_if_open();
    if (const auto death = session != nullptr ? session->death() : std::nullopt) {
      throw Error(*death);
    }
  };
  std::unique_ptr<Result> result;
  try {
    result = command.run(request);
  } catch (const std::exception&) {
    throw_if_dead();
    throw;
  }
  throw_if_dead();
  return result;
}

CommandOutput answer(const FrontEnd& front_end, const Command& command,
                     std::span<const std::string> words) {
  const std::vector<Option> options = all_options(command);
  Arguments arguments = parse_arguments(options, words);
  if (command.operands.empty() && !arguments.operands.empty()) {
    throw UsageError(
        fmt::format("{} takes only options, not '{}'", command.name, arguments.operands.front()));
  }
  Request request(front_end, options, std::move(arguments));
  const std::unique_ptr<Result> result = run_on_living_target(command, request);
  std::vector<std::string> warnings = gather_warnings(request, *result);

  CommandOutput output{.status = result->status(), .error = printable(result->error())};
  if (request.has("--json")) {
    JsonWriter json;
    json.object([&] {
      json.field("schema", kJsonSchema).field("command", command.name).field("warnings", warnings);
      result->write_json(json);
    });
    output.text = json.str() + '\n';
  } else {
    TextWriter text(front_end.colour);
    result->write_text(text);
    if (Session* session = request.session_if_open()) {
      session->drop_repeated_register_warning(warnings);
    }
    if (!warnings.empty()) text.gap();
    for (const std::string& warning : warnings) {
      if (request.has("--dot")) text.verbatim("// ");
      text.warning(warning);
    }
    output.text = text.str();
  }
  return output;
}

CommandOutput dispatch(const FrontEnd& front_end, std::span<const std::string> words) {
  const std::string& prefix = front_end.prefix;
  if (words.empty() || words[0] == "help" || asks_for_help(words.first(1))) {
    if (words.size() < 2) return {.text = overview_help(prefix)};
    return {.text = command_help(find_command(words[1], prefix), prefix)};
  }
  const Command& command = find_command(words[0], prefix);
  if (asks_for_help(words)) return {.text = command_help(command, prefix)};
  try {
    return answer(front_end, command, words.subspan(1));
  } catch (const UsageError& error) {
    throw Error(fmt::format("{}; see `{} {} --help`", error.what(), prefix, command.name));
  }
}

CommandOutput failure(std::string message) {
  while (message.ends_with('\n')) message.pop_back();
  std::ranges::replace(message, '\n', ' ');
  return {.status = Status::kCouldNotAnswer, .error = printable(message)};
}

}  // namespace

CommandOutput run_command(const FrontEnd& front_end, std::span<const std::string> words) noexcept {
  try {
    try {
      return dispatch(front_end, words);
    } catch (const Error& error) {
      return failure(error.what());
    } catch (const std::bad_alloc&) {
      return failure("the inspector ran out of memory; the program is unharmed");
    } catch (const std::exception& error) {
      return failure(fmt::format("the inspector failed: {}", error.what()));
    } catch (...) {
      return failure("the inspector failed");
    }
  } catch (const std::bad_alloc&) {
    return {.status = Status::kCouldNotAnswer, .error = "out of memory"};  // Needs no allocation.
  }
}

std::vector<CommandSummary> describe_commands(const std::string& prefix) {
  std::vector<CommandSummary> summaries;
  for (const Command& command : all_commands()) {
    summaries.push_back(
        {command.name, command.brief, command_help(command, prefix), all_options(command)});
  }
  return summaries;
}

}  // namespace inspector
