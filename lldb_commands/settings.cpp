#include "lldb_commands/settings.h"

#include <lldb/API/SBStringList.h>

namespace inspector {

std::string setting_of(const char* debugger, const char* name) {
  lldb::SBStringList lines = lldb::SBDebugger::GetInternalVariableValue(name, debugger);
  std::string value;
  for (std::uint32_t i = 0; i < lines.GetSize(); ++i) {
    if (const char* line = lines.GetStringAtIndex(i)) value += line;
  }
  return value;
}

void step_over_collector(lldb::SBDebugger& debugger) {
  constexpr char kSetting[] = "target.process.thread.step-avoid-regexp";
  constexpr char kOurs[] = "^(autogc|libauto)::|^(::)?auto_(zone_|assign_|read_|store)";
  const std::string earlier = setting_of(debugger.GetInstanceName(), kSetting);
  if (earlier.ends_with(kOurs)) return;
  const std::string wider = earlier.empty() ? kOurs : earlier + "|" + kOurs;
  lldb::SBDebugger::SetInternalVariable(kSetting, wider.c_str(), debugger.GetInstanceName());
}

}  // namespace inspector
