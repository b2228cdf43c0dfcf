// Where the switches are that commands may write in a program on libauto.
#pragma once

#include <string_view>

#include "debugger/analysis/session.h"

namespace inspector {

// The address of the published struct. It needs no heap, since a log can be switched before the
// program has made its first zone. `thing` names what another collector would lack.
Address find_switches(Session& session, std::string_view thing);

}  // namespace inspector
