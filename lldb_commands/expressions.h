// Turns the ADDR of a command into an address.
#pragma once

#include <lldb/API/SBFrame.h>

#include <string>
#include <string_view>

#include "debugger/support/address.h"

namespace inspector {

// The value of an integer, a pointer, a Member, Root or Weak; the address of anything else. Throws
// Error.
Address evaluate_address(lldb::SBFrame frame, const std::string& expression);

// Whether the expression has an operator that stores.
bool may_assign(std::string_view expression);

}  // namespace inspector
