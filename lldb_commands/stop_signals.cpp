#include "lldb_commands/stop_signals.h"

#include <lldb/API/SBPlatform.h>
#include <lldb/API/SBProcess.h>
#include <lldb/API/SBTarget.h>
#include <lldb/API/SBUnixSignals.h>

#include "debugger/front_end/stop_signals.h"

namespace inspector {
namespace {

void pass(lldb::SBUnixSignals signals, int number) {
  signals.SetShouldStop(number, false);
  signals.SetShouldNotify(number, false);
  signals.SetShouldSuppress(number, false);
}

}  // namespace

void pass_stop_signals(lldb::SBDebugger& debugger) {
  for (const int number : usual_stop_signals()) {
    pass(lldb::SBPlatform::GetHostPlatform().GetUnixSignals(), number);
    pass(debugger.GetSelectedTarget().GetProcess().GetUnixSignals(), number);
  }
}

}  // namespace inspector
