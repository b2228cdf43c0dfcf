// Numbered paths from roots to one block, cut to fit a screen.
#pragma once

#include <span>

#include "debugger/render/explained_path.h"

namespace inspector {

// How many of the paths write_paths() fits in `max_lines`; at least one.
std::size_t paths_that_fit(std::span<const ExplainedPath> paths, std::size_t max_lines);

// A path that joins an earlier one stops there and says so.
void write_paths(TextWriter& text, std::span<const ExplainedPath> paths);

}  // namespace inspector
