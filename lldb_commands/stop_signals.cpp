// LLDB tells a plugin neither when a process starts nor when a library loads, and a breakpoint of
// ours would show in the user's list. So we look for the stop signal just before each command that
// runs the program.
#include "lldb_commands/stop_signals.h"

#include <lldb/API/SBAddress.h>
#include <lldb/API/SBCommandInterpreter.h>
#include <lldb/API/SBEnvironment.h>
#include <lldb/API/SBError.h>
#include <lldb/API/SBPlatform.h>
#include <lldb/API/SBProcess.h>
#include <lldb/API/SBStringList.h>
#include <lldb/API/SBSymbolContextList.h>
#include <lldb/API/SBTarget.h>
#include <lldb/API/SBUnixSignals.h>

#include <mutex>
#include <set>

#include "debugger/front_end/stop_signals.h"
#include "libauto/format/published_heap.h"

namespace inspector {
namespace {

void pass(lldb::SBUnixSignals signals, const std::string& name) {
  if (name.empty()) return;
  const int number = signals.GetSignalNumberFromName(name.c_str());
  signals.SetShouldStop(number, false);
  signals.SetShouldNotify(number, false);
  signals.SetShouldSuppress(number, false);
}

// Every process that LLDB starts on this machine shares the host's table.
void pass_in_new_processes(const std::string& name) {
  pass(lldb::SBPlatform::GetHostPlatform().GetUnixSignals(), name);
}

// We set each signal only once in a process, so as not to undo the user's own `process handle`.
void pass_in(lldb::SBProcess& process, const std::string& name) {
  static std::mutex lock;
  static std::set<std::pair<std::uint32_t, std::string>> done;
  const std::lock_guard guard(lock);
  if (done.emplace(process.GetUniqueID(), name).second) pass(process.GetUnixSignals(), name);
}

void pass_signals_of(lldb::SBTarget target) {
  lldb::SBProcess process = target.GetProcess();
  if (process.GetState() != lldb::eStateStopped) return;
  for (const std::string& name : usual_stop_signals()) pass_in(process, name);

  lldb::SBSymbolContextList found =
      target.FindSymbols(libauto::format::kSymbol, lldb::eSymbolTypeData);
  for (std::uint32_t i = 0; i < found.GetSize(); ++i) {
    const lldb::addr_t address =
        found.GetContextAtIndex(i).GetSymbol().GetStartAddress().GetLoadAddress(target);
    std::string header(kPublishedHeaderBytes, '\0');
    lldb::SBError error;
    header.resize(process.ReadMemory(address, header.data(), header.size(), error));
    pass_in(process, published_stop_signal(header));
  }
}

lldb::SBTarget selected_target(void* debugger_id) {
  const auto id = static_cast<int>(reinterpret_cast<std::intptr_t>(debugger_id));
  return lldb::SBDebugger::FindDebuggerWithID(id).GetSelectedTarget();
}

// These two return false, for "go on with the command itself".
bool before_launch(void* debugger_id, const char** words) noexcept {
  lldb::SBStringList entries = selected_target(debugger_id).GetEnvironment().GetEntries();
  while (words != nullptr && *words != nullptr) entries.AppendString(*words++);
  for (std::uint32_t i = 0; i < entries.GetSize(); ++i) {
    pass_in_new_processes(configured_stop_signal(entries.GetStringAtIndex(i)));
  }
  return false;
}

bool before_resume(void* debugger_id, const char** /*words*/) noexcept {
  pass_signals_of(selected_target(debugger_id));
  return false;
}

}  // namespace

void pass_stop_signals(lldb::SBDebugger& debugger) {
  for (const std::string& name : usual_stop_signals()) pass_in_new_processes(name);
  pass_signals_of(debugger.GetSelectedTarget());

  lldb::SBCommandInterpreter interpreter = debugger.GetCommandInterpreter();
  void* const id = reinterpret_cast<void*>(static_cast<std::intptr_t>(debugger.GetID()));
  interpreter.SetCommandOverrideCallback("process launch", before_launch, id);
  for (const char* command :
       {"process continue", "thread continue", "thread step-in", "thread step-over",
        "thread step-out", "thread step-inst", "thread step-inst-over", "thread until"}) {
    interpreter.SetCommandOverrideCallback(command, before_resume, id);
  }
}

}  // namespace inspector
