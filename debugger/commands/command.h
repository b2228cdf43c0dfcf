// What a command is. To add one, write a file that defines `Command NAME_command()` and add a line
// to command_list.inc; large.cpp is a short model.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "debugger/analysis/session.h"
#include "debugger/commands/request.h"
#include "debugger/commands/run_command.h"
#include "debugger/render/json_writer.h"
#include "debugger/render/labels.h"
#include "debugger/render/text_writer.h"

namespace inspector {

// An answer, complete before it is written.
class Result {
 public:
  virtual ~Result() = default;

  virtual void write_text(TextWriter& text) const = 0;
  // The fields that follow `schema`, `command` and `warnings`.
  virtual void write_json(JsonWriter& json) const = 0;
  virtual Status status() const { return Status::kAnswered; }
  // With kCouldNotAnswer: the one line that says why.
  virtual std::string error() const { return {}; }

  void warn_of_each(const std::string& lead, const std::vector<std::string>& causes) {
    for (const std::string& cause : causes) warnings.push_back(lead + cause);
  }

  // Its own. The target's and the heap's are added to every answer.
  std::vector<std::string> warnings;
};

struct Command {
  std::string name;
  std::string operands;         // "ADDR", "[THREAD]"; if empty, any operand is refused.
  std::string brief;            // One line, in lower case: "why a block is alive".
  std::string description;      // Sentences, wrapped by --help; may be empty.
  std::string example;          // What follows "gc ": "roots doc".
  std::vector<Option> options;  // Besides --json, --zone and --help.
  // Throws Error if there is no answer.
  std::unique_ptr<Result> (*run)(Request& request) = nullptr;
  bool is_switch = false;  // With `on` or `off` it writes to the program.
};

// In the order in which help lists them.
const std::vector<Command>& all_commands();

// The command's own options and the common ones.
std::vector<Option> all_options(const Command& command);

}  // namespace inspector
