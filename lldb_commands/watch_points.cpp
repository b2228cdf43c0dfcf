#include "lldb_commands/watch_points.h"

#include <fmt/core.h>
#include <lldb/API/SBBreakpoint.h>
#include <lldb/API/SBBreakpointName.h>
#include <lldb/API/SBCommandInterpreter.h>
#include <lldb/API/SBCommandReturnObject.h>
#include <lldb/API/SBDebugger.h>
#include <lldb/API/SBError.h>
#include <lldb/API/SBStringList.h>
#include <lldb/API/SBTarget.h>
#include <lldb/API/SBWatchpoint.h>

namespace inspector {
namespace {

constexpr char kBreakpointName[] = "gc_watch";
constexpr char kReport[] = "gc watch --stopped";

}  // namespace

void replace_breakpoint(lldb::SBTarget target, const std::string& function) {
  lldb::SBBreakpointList ours(target);
  target.FindBreakpointsByName(kBreakpointName, ours);
  for (std::size_t index = ours.GetSize(); index-- > 0;) {
    target.BreakpointDelete(ours.GetBreakpointAtIndex(index).GetID());
  }
  if (function.empty()) return;
  lldb::SBBreakpoint breakpoint = target.BreakpointCreateByName(function.c_str());
  if (breakpoint.GetNumLocations() == 0) {
    target.BreakpointDelete(breakpoint.GetID());
    throw Error(fmt::format("LLDB cannot stop in {}: is the program stripped?", function));
  }
  // A plugin cannot hide its breakpoint, but it can keep `breakpoint delete` from taking it too.
  lldb::SBBreakpointName name(target, kBreakpointName);
  name.SetAllowDelete(false);
  name.SetAllowDisable(false);
  breakpoint.AddName(kBreakpointName);
  lldb::SBStringList commands;
  commands.AppendString(kReport);
  breakpoint.SetCommandLineCommands(commands);
}

// This may run as the watchpoint's own command, so it never deletes the watchpoint.
void MarkWatchpoint::replace(lldb::SBProcess process, std::span<const MarkPlace> places) {
  lldb::SBTarget target = process.GetTarget();
  lldb::SBWatchpoint watchpoint =
      process.GetUniqueID() == process_id_ ? target.FindWatchpointByID(id_) : lldb::SBWatchpoint();
  if (places.empty()) return watchpoint.SetEnabled(false);
  if (!watchpoint.IsValid()) {
    lldb::SBError error;
    watchpoint = target.WatchAddress(places.front().counter, kWordBytes, false, true, error);
    if (!watchpoint.IsValid()) {
      throw Error(fmt::format("LLDB cannot set a watchpoint: {}",
                              error.Fail() ? error.GetCString() : "none is left"));
    }
    process_id_ = process.GetUniqueID();
    id_ = watchpoint.GetID();
    lldb::SBCommandReturnObject result;
    target.GetDebugger().GetCommandInterpreter().HandleCommand(
        fmt::format("watchpoint command add -o '{}' {}", kReport, id_).c_str(), result);
  }
  std::string condition;
  for (const MarkPlace& place : places) {
    condition += fmt::format("{}(*(unsigned char*){} & {}) == 0", condition.empty() ? "" : " || ",
                             hex(place.mark), place.mask);
  }
  watchpoint.SetCondition(condition.c_str());
  watchpoint.SetEnabled(true);
}

}  // namespace inspector
