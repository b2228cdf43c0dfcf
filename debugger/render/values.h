// Writes what blocks hold.
#pragma once

#include "debugger/analysis/pointee_labels.h"
#include "debugger/render/labels.h"

namespace inspector {

// On one line, without the targets of its pointers.
Text text_of(const Value& value, const PointeeLabels& labels);
// A line for each of its parts, and more for a part that does not fit one.
void write_parts(TextWriter& text, const Value& value, const PointeeLabels& labels,
                 std::size_t indent);

// As JSON would have it by itself: a number, a string, an array. Null if it is not known.
void write_plain(JsonWriter& json, const Value& value);
// An object with name, type, kind, value, size, block and parts.
void write_typed(JsonWriter& json, const Value& value, const PointeeLabels& labels);

}  // namespace inspector
