// types: live bytes by type.
#include "debugger/analysis/type_rows.h"
#include "debugger/analysis/view.h"
#include "debugger/commands/common/group_table.h"

namespace inspector {
namespace {

struct TypesResult : Result {
  GroupTable counts;
  std::vector<TypeRow> groups;

  void write_text(TextWriter& text) const override {
    counts.write_headline(text);
    Table table{group_columns("type")};
    for (const Totals& row : counts.totals.largest) {
      table.add(cells_of(row));
      table.rows.back().emplace_back(groups[row.group].title(), Style::kType);
    }
    text.table(table, 2);
    text.omitted(counts.totals.group_count - counts.totals.largest.size(), "type", "--limit", 2);
  }

  void write_json(JsonWriter& json) const override {
    counts.write_fields(json);
    json.objects("types", counts.totals.largest, [&](const Totals& row) {
      write_fields_of(json, groups[row.group]);
      write_totals(json, row);
    });
  }
};

std::unique_ptr<Result> run(Request& request) {
  read_group_order(request);
  Session& session = request.session();
  TypeRows groups(session.heap(), session.names());
  FlatArray<GroupId> group_of;
  request.view().reachability([&] { group_of = groups.of_all(session.progress()); });
  auto result = std::make_unique<TypesResult>();
  result->counts = make_group_table(request, *result, group_of);
  for (GroupId group = 0; group < groups.size(); ++group) result->groups.push_back(groups[group]);
  return result;
}

}  // namespace

Command types_command() {
  return {.name = "types",
          .brief = "live bytes by type",
          .description =
              "A ? marks a type that was inferred from debug info. Blocks without a type are "
              "grouped by allocation site, or else by size.",
          .example = "types --sort retained",
          .options = group_table_options("types"),
          .run = run};
}

}  // namespace inspector
