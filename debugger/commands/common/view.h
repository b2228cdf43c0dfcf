// What an answer says about its view: what was ignored, and what may have been missed.
#pragma once

#include <string>
#include <vector>

#include "debugger/analysis/view.h"
#include "debugger/commands/command.h"

namespace inspector {

// For an answer that calls some block unreachable, or leaves it out as such.
void warn_of(const Certainty& certainty, Result& result);

// ", ignoring stacks and g_cache"; empty if nothing is ignored.
std::string ignoring_clause(const std::vector<std::string>& ignored);

}  // namespace inspector
