// Keeps one session for as long as a debugger's program stays as it is, so that many queries share
// one index and none sees an old heap.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "debugger/commands/run_command.h"
#include "debugger/front_end/debuggee.h"
#include "debugger/runtimes/plugins.h"

namespace inspector {

// Sessions call back into their tracker: it must outlive their use.
class StopTracker {
 public:
  explicit StopTracker(std::shared_ptr<Debuggee> debuggee) : debuggee_(std::move(debuggee)) {}

  // Runs `gc WORDS...` at the present stop. A debugger's command can only succeed or fail, so one
  // that found problems has an error line as well.
  CommandOutput run(std::span<const std::string> words, bool colour, Progress* progress);

  // The session for the present stop. Throws Error if no program is stopped.
  std::shared_ptr<Session> session();
  // Whether the program's memory is still what `session` stands for. Cheap, unlike session().
  bool memory_is_unchanged(const Session& session);
  // Whether its registers are too. That is cheap if the debuggee has a token for them.
  bool is_unchanged(const Session& session);
  // Later sessions use these.
  void use_plugins(std::shared_ptr<const Plugins> plugins);
  // Frees the index now, for a program that is about to run.
  void forget();

 private:
  std::optional<Address> evaluate(const std::string& expression);

  std::shared_ptr<Debuggee> debuggee_;
  std::shared_ptr<Session> session_;
  std::string token_;
  std::optional<std::string> registers_token_;
  std::vector<Thread> threads_;
  std::shared_ptr<const Plugins> plugins_ = std::make_shared<const Plugins>();

  // An expression such as `open()` changes the program while a command is asking for its value.
  // run() then starts the command again, and takes the values from here, so that each expression is
  // evaluated only once.
  std::map<std::string, std::optional<Address>> values_;
  bool is_running_command_ = false;
  bool expression_moved_program_ = false;
};

}  // namespace inspector
