// LLDB's settings: reading them, and the one that the plugin changes for good.
#pragma once

#include <lldb/API/SBDebugger.h>

#include <string>

namespace inspector {

// A setting's value as `settings show` prints it, on one line. `debugger` is an instance's name.
std::string setting_of(const char* debugger, const char* name);

// Makes `step` go over our barriers and allocation, as it goes over the standard library.
void step_over_collector(lldb::SBDebugger& debugger);

}  // namespace inspector
