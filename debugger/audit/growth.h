// What changed between two censuses, and how that is written for `diff` and for audits.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "debugger/audit/census.h"
#include "debugger/render/json_writer.h"
#include "debugger/render/text_writer.h"

namespace inspector::audit {

struct Change {
  std::string label;
  Amount before;
  Amount after;
  BlockId example = kNoBlock;  // In the later heap.

  std::int64_t count() const { return static_cast<std::int64_t>(after.count - before.count); }
  std::int64_t bytes() const { return static_cast<std::int64_t>(after.bytes - before.bytes); }
};

// Each list has the most growth first, and leaves out what did not change.
struct Growth {
  Change total;
  std::vector<Change> types;
  std::vector<Change> sites;  // Empty unless both sides recorded sites.
  std::vector<Change> paths;

  void keep_at_most(std::size_t rows);
};

Growth compare(const Census& before, const Census& after);

// "+1,200", "-96 B", "+0"
std::string format_count_change(std::int64_t count);
std::string format_bytes_change(std::int64_t bytes);

// `heading` names the labels' column.
Table change_table(const std::string& heading, std::span<const Change> changes);
// count_before, count_after, count_growth, and the same for bytes
void write_change_fields(JsonWriter& json, const Change& change);
// total, types, sites, paths
void write_growth_fields(JsonWriter& json, const Growth& growth);

}  // namespace inspector::audit
