// report: the HTML page about a heap, without an audit.
#include "debugger/audit/report.h"

#include <fmt/core.h>

#include "debugger/commands/common/series.h"
#include "debugger/commands/common/source.h"
#include "debugger/commands/common/view.h"
#include "debugger/support/output_file.h"

namespace inspector {
namespace {

struct ReportResult : Result {
  std::string file;
  std::uint64_t file_bytes = 0;

  void write_text(TextWriter& text) const override {
    text.line(fmt::format("wrote {}: {}", file, format_bytes(file_bytes)));
  }
  void write_json(JsonWriter& json) const override {
    json.field("file", file).field("file_bytes", file_bytes);
  }
};

std::unique_ptr<Result> run(Request& request) {
  const std::vector<std::string>& operands = request.operands();
  // Without this check, a user who left out the page's name would overwrite the first snapshot.
  if (operands.empty() || !(operands[0].ends_with(".html") || operands[0].ends_with(".htm"))) {
    throw UsageError("the name of the page comes first, and ends in .html");
  }
  if (request.has("--zone")) throw UsageError("a report is always of every zone");
  const std::vector<std::string> earlier = list_snapshots({operands.begin() + 1, operands.end()});
  auto result = std::make_unique<ReportResult>();
  result->file = operands[0];
  OutputFile file(result->file);
  Series series({}, request.progress());
  for (const std::string& snapshot : earlier) series.add_snapshot(snapshot);

  Session& session = request.session();
  Overview overview = take_overview(session.view());
  if (!earlier.empty()) {
    overview.growth = series.end_with(session.view(), "this heap", result->warnings);
    overview.growth_since = earlier[0];
  }
  warn_of(session.view().certainty(), *result);
  std::vector<std::string> warnings = session.warnings();
  warnings.insert(warnings.end(), result->warnings.begin(), result->warnings.end());
  file.write(audit::overview_as_html(overview, describe_source(session), warnings));
  result->file_bytes = file.commit();
  return result;
}

}  // namespace

Command report_command() {
  return {.name = "report",
          .operands = "FILE.html [EARLIER...]",
          .brief = "write one HTML page about the heap",
          .description =
              "The page has the account of memory, a picture of what retains what, and the types "
              "with the paths that hold them. With EARLIER snapshots, or a folder of them, it also "
              "shows the growth up to this heap.",
          .example = "report heap.html",
          .run = run};
}

}  // namespace inspector
