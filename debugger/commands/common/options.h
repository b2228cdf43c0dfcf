// Options that several commands share, each with the function that reads it.
#pragma once

#include "debugger/commands/command.h"
#include "debugger/render/explained_path.h"

namespace inspector {

Option limit_option(std::string_view things);
std::uint64_t read_limit(const Request& request);

Option max_hops_option();
PathLimits read_path_limits(const Request& request);

Option ignore_option();  // Read by Request::view().
// The warning for a word of --ignore that matched nothing.
std::string changes_nothing(const std::string& ignored);

Option sizes_option();
// True with --sizes. Text also has them unasked if the heap is small, since they then cost little.
bool wants_retained_sizes(Request& request);

}  // namespace inspector
