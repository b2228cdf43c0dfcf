// The way in for commands that look at libauto's own records, which no other heap has.
#pragma once

#include "debugger/commands/command.h"
#include "debugger/heap/libauto/libauto_heap.h"

namespace inspector {

// Throws Error, saying that there is no `thing` to show, for another collector or a snapshot.
const auto_heap::LibautoHeap& require_libauto(Session& session, std::string_view thing);

}  // namespace inspector
