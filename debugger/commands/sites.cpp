// sites: live bytes by the source line that allocated them.
#include <fmt/core.h>

#include "debugger/commands/common/group_table.h"

namespace inspector {
namespace {

using CallStack = std::vector<SourceLocation>;

struct SitesResult : Result {
  GroupTable counts;
  std::vector<CallStack> stacks;
  std::string advice;

  void write_text(TextWriter& text) const override {
    counts.write_headline(text);
    Table table{group_columns("allocated in")};
    for (const Totals& row : counts.totals.largest) {
      const CallStack& stack = stacks[row.group];
      table.add(cells_of(row));
      table.rows.back().push_back(stack.empty() ? Text("(not logged)", Style::kFaint)
                                                : Text(describe_location(stack[0])));
      for (std::size_t i = 1; i < stack.size(); ++i) {
        table.add({"", "", "", "", "  from " + describe_location(stack[i])});
      }
    }
    text.table(table, 2);
    text.omitted(counts.totals.group_count - counts.totals.largest.size(), "site", "--limit", 2);
    if (!advice.empty()) text.line(advice);
  }

  void write_json(JsonWriter& json) const override {
    counts.write_fields(json);
    json.objects("sites", counts.totals.largest, [&](const Totals& row) {
      const CallStack& stack = stacks[row.group];
      write_site_fields(json, stack);
      write_location_fields(json, stack.empty() ? SourceLocation{} : stack[0]);
      write_totals(json, row);
    });
  }
};

std::unique_ptr<Result> run(Request& request) {
  read_group_order(request);
  const std::uint64_t depth = request.number("--depth", 1);
  if (depth == 0) throw UsageError("--depth must be at least 1");
  Session& session = request.session();
  auto result = std::make_unique<SitesResult>();
  const SiteGroups groups = group_by_site(session, depth);
  result->stacks = groups.stacks;
  if (result->stacks.size() == 1) {
    if (!session.heap().capabilities().can_log_allocations) {
      throw Error(session.heap().collector_name() +
                  " does not log allocations; `AUTO_ALLOC_LOG=1 autogc run -- PROGRAM` does");
    }
    result->advice = fmt::format(
        "To log allocations, start the program with AUTO_ALLOC_LOG=1, or use `{} alloc-log on`.",
        request.prefix());
  }
  result->counts = make_group_table(request, *result, groups.of_block);
  return result;
}

}  // namespace

Command sites_command() {
  std::vector<Option> options = group_table_options("sites");
  options.insert(options.begin(), {"--depth", "N", "tell sites apart by N calls of the stack (1)"});
  return {.name = "sites",
          .brief = "live bytes by the source line that allocated them",
          .description = "Only blocks allocated while the allocation log was on have a site.",
          .example = "sites --depth 2",
          .options = options,
          .run = run};
}

}  // namespace inspector
