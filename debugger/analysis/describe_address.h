// Says what an address is when it is not in a block.
#pragma once

#include <string>

#include "debugger/analysis/session.h"

namespace inspector {

// "a free 32-byte cell", "global g_editor (editor.cpp:14)", "malloc memory", "not mapped".
std::string describe_address(Session& session, Address address);

// The one line for a command that needed a block there.
std::string why_no_block(Session& session, Address address);

}  // namespace inspector
