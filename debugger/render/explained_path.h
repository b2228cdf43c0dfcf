// Writes a path as text and as JSON.
#pragma once

#include <cstddef>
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
void write_path_fields(JsonWriter& json, const ExplainedPath& path);

// What follows a line's slot: "(x 4,997)", a doubt.
Text remarks(const PathLine& line);

}  // namespace inspector
