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
// The hops alone, those to the root's slot included, and what to change if nothing owns that.
void write_hops(TextWriter& text, const ExplainedPath& path, std::size_t indent);
// root, length, doubt, hops, owner
void write_fields_of(JsonWriter& json, const ExplainedPath& path);
// The key "owner": null, or kind, root, hops and on_cycle.
void write_owner(JsonWriter& json, const Owner* owner);

// The root that a path's text starts with: the one that owns its root slot, if any does. Nothing
// for a path between blocks, and for one whose root slot no variable owns.
std::optional<RootLabel> first_root(const ExplainedPath& path);
// The line that a path's text starts with: that root, or why there is none.
Text heading_of(const ExplainedPath& path);
// The lines of its owner, and then its own.
std::vector<PathLine> all_lines(const ExplainedPath& path);
// What to change about a root slot that is on a cycle or has no live owner; empty for any other.
std::string advice_for(const ExplainedPath& path);
// For a list of slots: "a root, owned by global g_browser (browser.cpp:5)".
Text summary_of(const Owner& owner);

// Numbered paths to one block. A path that joins an earlier one stops there and says so.
void write_paths(TextWriter& text, std::span<const ExplainedPath> paths);
// How many of the paths write_paths() fits in `max_lines`; at least one.
std::size_t paths_that_fit(std::span<const ExplainedPath> paths, std::size_t max_lines);

// What follows a line's slot: "(x 4,997)", a doubt.
Text remarks(const PathLine& line);

}  // namespace inspector
