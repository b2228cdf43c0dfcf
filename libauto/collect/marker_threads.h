// The threads that help with marking. All zones share them, and a drain never depends on them.
#pragma once

#include "libauto/collect/mark_pool.h"

namespace libauto {

extern Monitor helpers_monitor;

// Starts those that are missing for this many markers, and returns how many of them may help. 0
// stands for a number that suits the machine, and AUTO_MARKERS overrules either. Not in a pause.
unsigned start_helpers(unsigned markers);
void invite_helpers(MarkPool& pool, unsigned count);
void forget_helpers_in_child();

}  // namespace libauto
