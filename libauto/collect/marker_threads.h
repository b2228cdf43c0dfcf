// The threads that help with marking. All zones share them, and a drain never depends on them.
#pragma once

#include "libauto/collect/mark_pool.h"

namespace libauto {

extern Monitor helpers_monitor;

// Starts them, unless they are running, and returns how many there are. Not in a pause.
unsigned start_helpers();
unsigned running_helpers();
void invite_helpers(MarkPool& pool, unsigned count);
void forget_helpers_in_child();

}  // namespace libauto
