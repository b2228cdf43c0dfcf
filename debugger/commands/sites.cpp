// sites: live bytes by the source line that allocated them.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "debugger/commands/common/block_facts.h"
#include "debugger/commands/common/census.h"

namespace inspector {
namespace {

using CallStack = std::vector<SourceLocation>;

struct SitesResult : Result {
  Census census;
  std::vector<CallStack> stacks{1};  // The first is for blocks whose allocation was not logged.
  std::string advice;

  void write_text(TextWriter& text) const override {
    census.write_headline(text);
    Table table{census_columns("allocated in")};
    for (const Totals& row : census.rows) {
      const CallStack& stack = stacks[row.group];
      table.add(row.cells());
      table.rows.back().push_back(stack.empty() ? Text("(not logged)", Style::kFaint)
                                                : Text(describe_location(stack[0])));
      for (std::size_t i = 1; i < stack.size(); ++i) {
        table.add({"", "", "", "", "  from " + describe_location(stack[i])});
      }
    }
    text.table(table, 2);
    text.omitted(census.group_count - census.rows.size(), "site", "--limit", 2);
    if (!advice.empty()) text.line(advice);
  }

  void write_json(JsonWriter& json) const override {
    census.write_fields(json);
    json.objects("sites", census.rows, [&](const Totals& row) {
      const CallStack& stack = stacks[row.group];
      write_site_fields(json, stack);
      write_location_fields(json, stack.empty() ? SourceLocation{} : stack[0]);
      row.write_fields(json);
    });
  }
};

// Two calls on one line are two sites to the log, and one row here.
FlatArray<std::uint32_t> group_by_line(Session& session, std::size_t depth, SitesResult& result) {
  const BlockId count = session.heap().block_count();
  FlatArray<std::uint32_t> group_of(count);
  std::map<SiteId, std::uint32_t> by_site = {{kNoSite, 0}};
  std::map<std::string, std::uint32_t> by_lines = {{"", 0}};
  for (BlockId block = 0; block < count; ++block) {
    if (block % 16384 == 0) session.progress().step("finding sites", double(block) / count);
    const auto [known, is_new] = by_site.try_emplace(session.names().site_of(block));
    if (is_new) {
      CallStack stack = session.names().site(known->first);
      stack.resize(std::min(stack.size(), depth));
      std::string lines;
      for (const SourceLocation& call : stack) {
        lines += fmt::format("{} {}:{}\n", call.function, call.file, call.line);
      }
      const auto next = static_cast<std::uint32_t>(result.stacks.size());
      known->second = by_lines.try_emplace(lines, next).first->second;
      if (known->second == next) result.stacks.push_back(std::move(stack));
    }
    group_of[block] = known->second;
  }
  return group_of;
}

std::unique_ptr<Result> run(Request& request) {
  check_census_options(request);
  const std::uint64_t depth = request.number("--depth", 1);
  if (depth == 0) throw UsageError("--depth must be at least 1");
  Session& session = request.session();
  auto result = std::make_unique<SitesResult>();
  const FlatArray<std::uint32_t> group_of = group_by_line(session, depth, *result);
  if (result->stacks.size() == 1) {
    if (!is_libauto(session.heap())) {
      throw Error(session.heap().collector_name() +
                  " does not log allocations; `AUTO_ALLOC_LOG=1 autogc run -- PROGRAM` does");
    }
    result->advice = fmt::format(
        "To log allocations, start the program with AUTO_ALLOC_LOG=1, or use `{} alloc-log on`.",
        request.prefix());
  }
  result->census =
      take_census(request, *result, {group_of.data(), group_of.size()}, result->stacks.size());
  return result;
}

}  // namespace

Command sites_command() {
  std::vector<Option> options = census_options("sites");
  options.insert(options.begin(), {"--depth", "N", "tell sites apart by N calls of the stack (1)"});
  return {.name = "sites",
          .brief = "live bytes by the source line that allocated them",
          .description = "Only blocks allocated while the allocation log was on have a site.",
          .example = "sites --depth 2",
          .options = options,
          .run = run};
}

}  // namespace inspector
