// Turns the ADDR of a command into an address, in LLDB's selected frame.
#pragma once

#include <lldb/API/SBProcess.h>

#include <string>
#include <string_view>

#include "debugger/support/address.h"

namespace inspector {

// The value of an integer, a pointer, a Member, Root or Weak; the address of anything else. Throws
// Error.
Address evaluate_address(lldb::SBProcess& process, const std::string& expression);

// Whether the expression has an operator that stores.
bool may_assign(std::string_view expression);

}  // namespace inspector
