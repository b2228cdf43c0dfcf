// What types and sites share: blocks and bytes by group, with garbage kept apart.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "debugger/commands/common/view.h"

namespace inspector {

struct Totals {
  std::uint32_t group = 0;
  // Of the blocks that are reachable, or may be.
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t unreachable_count = 0;
  std::uint64_t unreachable_bytes = 0;
  std::optional<std::uint64_t> retained_bytes;

  std::vector<Text> cells() const;  // Under census_columns().
  void write_fields(JsonWriter& json) const;
};

struct Census {
  Totals all;
  std::uint64_t group_count = 0;
  std::vector<Totals> rows;  // Sorted by --sort, and cut to --limit.
  std::vector<std::string> ignored;

  void write_headline(TextWriter& text) const;
  // The totals; the rows are left to the command.
  void write_fields(JsonWriter& json) const;
};

// The columns of Totals::cells(), and one more.
std::vector<Column> census_columns(const std::string& last);

std::vector<Option> census_options(std::string_view rows);
// Refuses a wrong option before the program is opened.
void check_census_options(const Request& request);
Census take_census(Request& request, Result& result, std::span<const std::uint32_t> group_of,
                   std::size_t group_count);

}  // namespace inspector
