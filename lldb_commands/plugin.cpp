// The plugin's entry point: adds `gc` and its subcommands to LLDB.
#include <lldb/API/SBCommandInterpreter.h>
#include <lldb/API/SBCommandReturnObject.h>
#include <lldb/API/SBDebugger.h>

#include <cctype>
#include <cstdio>
#include <map>
#include <mutex>

#include "debugger/front_end/stop_tracker.h"
#include "debugger/support/progress_line.h"
#include "lldb_commands/formatters.h"
#include "lldb_commands/lldb_debuggee.h"
#include "lldb_commands/settings.h"
#include "lldb_commands/stop_signals.h"

namespace inspector {
namespace {

struct DebuggerState {
  explicit DebuggerState(int id)
      : debuggee(std::make_shared<LldbDebuggee>(id)), tracker(debuggee) {}

  std::shared_ptr<LldbDebuggee> debuggee;
  StopTracker tracker;
};

// These are never destroyed: at exit LLDB has already taken apart what their SB objects refer to.
DebuggerState& state_of(int debugger_id) {
  static std::mutex lock;
  static auto* const states = new std::map<int, DebuggerState>;
  const std::lock_guard guard(lock);
  return states->try_emplace(debugger_id, debugger_id).first->second;
}

// A breakpoint's commands are about the thread that hit it, but that thread is not selected yet,
// and LLDB does not tell a plugin's command which it is. Its own commands do know, so we ask
// `thread info`. Returns 0 if there is no thread.
std::uint32_t thread_of_command(lldb::SBDebugger& debugger) {
  lldb::SBCommandReturnObject result;
  debugger.GetCommandInterpreter().HandleCommand("thread info", result);
  const char* text = result.Succeeded() ? result.GetOutput() : nullptr;
  std::uint32_t number = 0;
  return text != nullptr && std::sscanf(text, "thread #%u", &number) == 1 ? number : 0;
}

int descriptor_of(FILE* file) { return file != nullptr ? fileno(file) : -1; }

class LldbProgress final : public ProgressLine {
 public:
  explicit LldbProgress(lldb::SBDebugger& debugger)
      : ProgressLine(descriptor_of(debugger.GetErrorFileHandle())),
        interpreter_(debugger.GetCommandInterpreter()) {}

 private:
  bool interrupted() override { return interpreter_.WasInterrupted(); }

  lldb::SBCommandInterpreter interpreter_;
};

class GcCommand final : public lldb::SBCommandPluginInterface {
 public:
  explicit GcCommand(std::string name) : name_(std::move(name)) {}

  bool DoExecute(lldb::SBDebugger debugger, char** arguments,
                 lldb::SBCommandReturnObject& result) override {
    try {
      return execute(debugger, arguments, result);
    } catch (const std::exception& error) {  // LLDB is built without exceptions.
      result.SetError(error.what());
      return false;
    }
  }

 private:
  bool execute(lldb::SBDebugger& debugger, char** arguments, lldb::SBCommandReturnObject& result) {
    std::vector<std::string> words{name_};
    while (arguments != nullptr && *arguments != nullptr) words.emplace_back(*arguments++);
    const bool colour =
        debugger.GetUseColor() && takes_colour(descriptor_of(debugger.GetOutputFileHandle()));
    LldbProgress progress(debugger);
    DebuggerState& state = state_of(static_cast<int>(debugger.GetID()));
    state.debuggee->evaluate_in_thread(thread_of_command(debugger));
    const CommandOutput output = state.tracker.run(words, colour, &progress);
    state.debuggee->evaluate_in_thread(0);

    if (!output.text.empty()) result.Printf("%s", output.text.c_str());
    if (output.status == Status::kAnswered) {
      result.SetStatus(lldb::eReturnStatusSuccessFinishResult);
      return true;
    }
    result.SetError(output.error.c_str());
    return false;
  }

  std::string name_;
};

void add_commands(lldb::SBDebugger& debugger) {
  lldb::SBCommand gc = debugger.GetCommandInterpreter().AddMultiwordCommand(
      "gc", "Inspect the heap of a program that uses libauto or Boehm GC.");
  std::vector<CommandSummary> commands = describe_commands("gc");
  commands.push_back({"help", "list the commands, or explain one", "Usage: gc help [COMMAND]\n"});
  for (const CommandSummary& command : commands) {
    std::string brief = command.brief + ".";
    brief[0] = static_cast<char>(std::toupper(brief[0]));
    // LLDB prints the brief and the usage itself.
    const std::size_t usage_begin = command.help.find(' ') + 1;
    const std::size_t usage_end = command.help.find('\n');
    const std::string usage = command.help.substr(usage_begin, usage_end - usage_begin);
    // LLDB owns the command object. Enter does not repeat the command.
    gc.AddCommand(command.name.c_str(), new GcCommand(command.name), brief.c_str(), usage.c_str(),
                  "")
        .SetHelpLong(command.help.c_str() + usage_end + 1);
  }
}

}  // namespace
}  // namespace inspector

// How the Python package, running inside LLDB, shares the commands' index.
extern "C" __attribute__((visibility("default"))) void* autogc_lldb_stop_tracker(int debugger_id) {
  return &inspector::state_of(debugger_id).tracker;
}

namespace lldb {

__attribute__((visibility("default"))) bool PluginInitialize(SBDebugger debugger) {
  inspector::add_commands(debugger);
  inspector::add_formatters(debugger);
  inspector::step_over_collector(debugger);
  inspector::pass_stop_signals(debugger);
  return true;
}

}  // namespace lldb
