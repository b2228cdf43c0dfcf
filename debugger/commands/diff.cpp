// diff: what has grown since a snapshot, or keeps growing over a series of them.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/analysis/view.h"
#include "debugger/commands/common/options.h"
#include "debugger/commands/common/series.h"
#include "debugger/render/explained_path.h"
#include "debugger/render/growth.h"

namespace inspector {
namespace {

constexpr std::uint64_t kDefaultRows = 6;

struct DiffResult : Result {
  std::string baseline;
  Growth growth;
  std::uint64_t rows = 0;
  std::optional<ExplainedPath> example;

  void write_text(TextWriter& text) const override {
    const Change& total = growth.total;
    text.line(Text(format_bytes_change(total.bytes()), Style::kBold) +
              fmt::format(" and {} blocks since {}; {} in {} reachable now",
                          format_count_change(total.count()), baseline,
                          format_bytes(total.after.bytes), counted(total.after.count, "block")));
    write_sizes(text);
    write_table(text, "type", growth.types);
    write_table(text, "site", growth.sites);
    write_table(text, "holding path", growth.paths);
    if (!example) return;
    text.gap();
    text.line("a block on the path that grew most:");
    write_path(text, *example, "", 2);
  }

  // Two heaps need only a line.
  void write_sizes(TextWriter& text) const {
    if (growth.points.size() > 2) {
      text.gap();
      return text.table(series_table(growth));
    }
    const auto& before = growth.points.front().resident_bytes;
    const auto& after = growth.points.back().resident_bytes;
    std::string line;
    if (before && after) {
      line = format_bytes_change(static_cast<std::int64_t>(*after - *before)) + " resident";
    }
    if (const std::int64_t owned = growth.total.malloc_bytes(); owned != 0) {
      line += fmt::format("{}{} of malloc memory that blocks own", line.empty() ? "" : "; ",
                          format_bytes_change(owned));
    }
    if (!line.empty()) text.line(line);
  }

  void write_table(TextWriter& text, const std::string& what, std::span<const Change> all) const {
    if (all.empty()) return;
    const auto shown = all.first(std::min<std::uint64_t>(rows, all.size()));
    text.gap();
    text.table(change_table(what, shown));
    text.omitted(all.size() - shown.size(), what, "--limit");
  }

  void write_json(JsonWriter& json) const override {
    Growth shown = growth;
    shown.keep_at_most(rows);
    write_fields_of(json.field("baseline", baseline), shown);
    json.field("example", example);
  }
};

std::unique_ptr<Result> run(Request& request) {
  if (request.operands().empty()) throw UsageError("a snapshot is needed");
  std::vector<std::string> files = list_snapshots(request.operands());
  auto result = std::make_unique<DiffResult>();
  result->baseline = files[0];
  result->rows = request.number("--limit", request.has("--json") ? kNoLimit : kDefaultRows);

  const bool ends_with_file = files.size() > 1;
  if (ends_with_file && request.has("--zone")) throw UsageError("--zone goes with one file only");
  const std::string last_name = ends_with_file ? files.back() : "now";
  if (ends_with_file) files.pop_back();
  Series series(request.values("--ignore"), request.progress());
  if (const auto index = request.zone())
    series.count_only(request.session().heap().zones()[*index].name);
  for (const std::string& file : files) series.add_snapshot(file);
  const auto last_file =
      ends_with_file ? open_snapshot_session(last_name, request.progress()) : nullptr;
  View now(last_file ? *last_file : request.session(), request.values("--ignore"));
  result->growth = series.end_with(now, last_name, result->warnings);

  const std::vector<Change>& paths = result->growth.paths;
  if (!paths.empty() && paths[0].bytes() + paths[0].malloc_bytes() > 0) {
    result->example = explain_path(now, now.best_path(paths[0].example));
  }
  return result;
}

}  // namespace

Command diff_command() {
  return {.name = "diff",
          .operands = "FILE [LATER...]",
          .brief = "what has grown since a snapshot",
          .description =
              "Compares the reachable blocks with those in the snapshot FILE, by type, by "
              "allocation site and by holding path. Only names are compared, so the snapshot may "
              "come from another run or build. With LATER, it compares only snapshots. Three or "
              "more are a series, and rank by steady growth: all of it but its largest step. A "
              "folder stands for the snapshots in it, as `autogc sample` writes them.",
          .example = "diff before.snapshot",
          .options = {{"--limit", "N", "show at most N rows a table (6; all in JSON)"},
                      ignore_option()},
          .run = run};
}

}  // namespace inspector
