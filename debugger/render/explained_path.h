// Writes paths as text and as JSON.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "debugger/analysis/explained_path.h"
#include "debugger/render/labels.h"

namespace inspector {

// The root on a line that starts with `lead` ("1. "), and the hops below it.
void write_path(TextWriter& text, const ExplainedPath& path, std::string_view lead = {},
                std::size_t indent = 0);
// The hops alone.
void write_hops(TextWriter& text, const ExplainedPath& path, std::size_t indent);
// root, length, doubt, hops
void write_fields_of(JsonWriter& json, const ExplainedPath& path);

// Numbered paths to one block. A path that joins an earlier one stops there and says so.
void write_paths(TextWriter& text, std::span<const ExplainedPath> paths);
// How many of the paths write_paths() fits in `max_lines`; at least one.
std::size_t paths_that_fit(std::span<const ExplainedPath> paths, std::size_t max_lines);

// What follows a line's slot: "(x 4,997)", a doubt.
Text remarks(const PathLine& line);

}  // namespace inspector
