// Writes the pointers that the collector will not see, each with its cure.
#pragma once

#include "debugger/analysis/unscanned_holders.h"
#include "debugger/render/diagram.h"

namespace inspector {

Text text_of(const UnscannedHolder& holder);
std::string fix_for(Advice advice, const UnscannedHolder& holder);
// All but its path.
void write_holder_fields(JsonWriter& json, const UnscannedHolder& holder, const std::string& fix);

// `max_lines` is a soft limit: the first holder is always written.
void write_unscanned_holders(TextWriter& text, const UnscannedHolders& holders,
                             std::size_t max_lines);
void write_fields_of(JsonWriter& json, const UnscannedHolders& holders);
void draw_unscanned_holders(Diagram& diagram, const UnscannedHolders& holders);

}  // namespace inspector
