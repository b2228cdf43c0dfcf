// The one door from a front end into the inspector: words in, text and a status out.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "debugger/commands/arguments.h"
#include "debugger/support/progress.h"

namespace inspector {

class Session;
class Stopper;

enum class Status { kAnswered = 0, kFoundProblems = 1, kCouldNotAnswer = 2 };

struct CommandOutput {
  Status status = Status::kAnswered;
  std::string text;   // For standard output.
  std::string error;  // One line without "error: ", set with kCouldNotAnswer.
};

struct FrontEnd {
  std::string prefix;  // How the user starts a command: "gc" or "autogc".
  bool colour = false;
  Progress* progress = nullptr;
  // The session for the present stop. Not called for --help or a usage error. Throws Error when
  // there is nothing to inspect.
  std::function<std::shared_ptr<Session>()> session;
  Stopper* stopper = nullptr;  // Only a debugger has one.
};

// `words` starts with the command's name. An expression may arrive split over several words.
CommandOutput run_command(const FrontEnd& front_end, std::span<const std::string> words) noexcept;

struct CommandSummary {
  std::string name;
  std::string brief;
  std::string help;  // All that --help prints.
  std::vector<Option> options;
};

// For a debugger's own help and completion.
std::vector<CommandSummary> describe_commands(const std::string& prefix);

}  // namespace inspector
