// Writes what changed between two censuses, for `diff`, audits and matchers.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "debugger/analysis/growth.h"
#include "debugger/render/json_writer.h"
#include "debugger/render/text_writer.h"

namespace inspector {

// "+1,200", "-96 B", "+0"
std::string format_count_change(std::int64_t count);
std::string format_bytes_change(std::int64_t bytes);

// `heading` names the labels' column.
Table change_table(const std::string& heading, std::span<const Change> changes);
// The heap's sizes at each point of a series.
Table series_table(const Growth& growth);
// count_before, count_after, count_growth, and the same for bytes
void write_fields_of(JsonWriter& json, const Change& change);
// total, types, sites, paths; for a series also series, and more in each row
void write_fields_of(JsonWriter& json, const Growth& growth);

}  // namespace inspector
