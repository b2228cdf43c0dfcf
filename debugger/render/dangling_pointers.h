// Writes what a freed block was, and the slots that still point to it.
#pragma once

#include "debugger/analysis/dangling_pointers.h"
#include "debugger/render/labels.h"

namespace inspector {

// "thread 1's local collection 212", "an explicit free on thread 2, in close() at a.c:9"
std::string describe_ending(const NamedEnding& ending);
// freed_by, collection, free_site
void write_ending_fields(JsonWriter& json, const std::optional<NamedEnding>& ending);

void write_dangling_pointers(TextWriter& text, const DanglingPointers& pointers);
// holder_count, holders
void write_fields_of(JsonWriter& json, const DanglingPointers& pointers);

// "a LayoutBox", "a block of 48 B"
std::string describe_what_it_was(const FreedFacts& freed);
void write_freed(TextWriter& text, const FreedFacts& freed);
void write_fields_of(JsonWriter& json, const FreedFacts& freed);

}  // namespace inspector
