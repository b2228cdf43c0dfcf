// diff: what has grown since a snapshot.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/analysis/view.h"
#include "debugger/commands/common/options.h"
#include "debugger/render/explained_path.h"
#include "debugger/render/growth.h"
#include "debugger/snapshot/snapshot.h"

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
    write_table(text, "type", growth.types);
    write_table(text, "site", growth.sites);
    write_table(text, "holding path", growth.paths);
    if (!example) return;
    text.gap();
    text.line("a block on the path that grew most:");
    write_path(text, *example, "", 2);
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

std::unique_ptr<Session> open_file(const std::string& path, Progress& progress) {
  const Snapshot snapshot = open_snapshot(path, &progress);
  auto session = std::make_unique<Session>(snapshot.heap, snapshot.names);
  session->report_progress_to(&progress);
  return session;
}

std::unique_ptr<Result> run(Request& request) {
  const std::vector<std::string>& files = request.operands();
  if (files.empty() || files.size() > 2) throw UsageError("one or two snapshots are needed");
  const std::vector<std::string> ignore = request.values("--ignore");
  Progress& progress = request.progress();
  auto result = std::make_unique<DiffResult>();
  result->baseline = files[0];
  result->rows = request.number("--limit", request.has("--json") ? kNoLimit : kDefaultRows);

  const auto earlier = open_file(files[0], progress);
  const auto second_file = files.size() == 2 ? open_file(files[1], progress) : nullptr;
  if (second_file && request.has("--zone")) throw UsageError("--zone goes with one file only");
  Session& later = second_file ? *second_file : request.session();
  std::optional<std::string> zone;
  if (const auto index = request.zone()) zone = later.heap().zones()[*index].name;

  auto then = std::make_unique<View>(*earlier, ignore);
  const Census before = take_census(*then, zone);
  const std::vector<std::string> unmatched_then = then->unmatched();
  then.reset();
  View now(later, ignore);
  const Census after = take_census(now, zone);
  result->growth = compare(before, after);
  const std::vector<Change>& paths = result->growth.paths;
  if (!paths.empty() && paths[0].bytes() > 0) {
    result->example = explain_path(now, now.best_path(paths[0].example));
  }

  for (std::string& warning : now.ambiguities()) result->warnings.push_back(std::move(warning));
  for (const std::string& word : now.unmatched()) {
    if (std::count(unmatched_then.begin(), unmatched_then.end(), word) == 0) continue;
    result->warnings.push_back(changes_nothing(word));
  }
  for (const std::string& blind_spot : earlier->heap().blind_spots()) {
    result->warnings.push_back(fmt::format("{} is incomplete: {}", files[0], blind_spot));
  }
  for (const std::string& blind_spot : later.heap().blind_spots()) {
    result->warnings.push_back("the later heap is incomplete: " + blind_spot);
  }
  if (before.sites.empty() != after.sites.empty() && result->growth.sites.empty()) {
    result->warnings.emplace_back("only one of the heaps has allocation sites to compare");
  }
  return result;
}

}  // namespace

Command diff_command() {
  return {.name = "diff",
          .operands = "FILE [LATER]",
          .brief = "what has grown since a snapshot",
          .description =
              "Compares the reachable blocks with those in the snapshot FILE, by type, by "
              "allocation site and by holding path. Only names are compared, so the snapshot may "
              "come from another run or build. With LATER, it compares two snapshots.",
          .example = "diff before.snapshot",
          .options = {{"--limit", "N", "show at most N rows a table (6; all in JSON)"},
                      ignore_option()},
          .run = run};
}

}  // namespace inspector
