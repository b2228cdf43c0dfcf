// types: live bytes by type.
#include "debugger/commands/common/census.h"
#include "debugger/render/type_rows.h"

namespace inspector {
namespace {

struct TypesResult : Result {
  Census census;
  std::vector<TypeRow> groups;

  void write_text(TextWriter& text) const override {
    census.write_headline(text);
    Table table{census_columns("type")};
    for (const Totals& row : census.rows) {
      table.add(row.cells());
      table.rows.back().emplace_back(groups[row.group].title(), Style::kType);
    }
    text.table(table, 2);
    text.omitted(census.group_count - census.rows.size(), "type", "--limit", 2);
  }

  void write_json(JsonWriter& json) const override {
    census.write_fields(json);
    json.objects("types", census.rows, [&](const Totals& row) {
      groups[row.group].write_fields(json);
      row.write_fields(json);
    });
  }
};

std::unique_ptr<Result> run(Request& request) {
  check_census_options(request);
  Session& session = request.session();
  TypeRows groups(session.names());
  const FlatArray<GroupId> group_of = groups.of_all(session.heap(), session.progress());
  auto result = std::make_unique<TypesResult>();
  result->census = take_census(request, *result, {group_of.data(), group_of.size()}, groups.size());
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
          .options = census_options("types"),
          .run = run};
}

}  // namespace inspector
