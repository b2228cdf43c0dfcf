// What types and sites share: their options, and a table of blocks and bytes by group.
#pragma once

#include <span>
#include <vector>

#include "debugger/analysis/totals.h"
#include "debugger/commands/common/view.h"

namespace inspector {

struct GroupTable {
  HeapTotals totals;
  std::vector<std::string> ignored;

  void write_headline(TextWriter& text) const;
  // The totals; the rows are left to the command.
  void write_fields(JsonWriter& json) const;
};

// The columns of cells_of(), and one more.
std::vector<Column> group_columns(const std::string& last);
std::vector<Text> cells_of(const Totals& row);
void write_totals(JsonWriter& json, const Totals& row);

std::vector<Option> group_table_options(std::string_view rows);
// Call it before the program is opened: it refuses a wrong --sort.
TotalsOrder read_group_order(const Request& request);
GroupTable make_group_table(Request& request, Result& result, std::span<const GroupId> group_of);

}  // namespace inspector
