// verify: checks the collector's metadata, and looks for the program's own mistakes.
#include <fmt/core.h>

#include <set>

#include "debugger/commands/common/require_libauto.h"
#include "debugger/render/faults.h"

namespace inspector {
namespace {

struct VerifyResult : Result {
  VerifyReport report;
  bool is_strict = false;

  Status status() const override {
    if (report.problem_count != 0 || (is_strict && report.hint_count != 0))
      return Status::kFoundProblems;
    return report.blind_spots.empty() ? Status::kAnswered : Status::kCouldNotAnswer;
  }

  std::string error() const override {
    if (status() != Status::kCouldNotAnswer) return {};
    return "the heap cannot be verified in full: " + report.blind_spots.front();
  }

  static void write_faults(TextWriter& text, const std::vector<Fault>& faults, std::uint64_t count,
                           const char* noun, Style style) {
    if (count == 0) return;
    text.gap();
    text.line({counted(count, noun), style});
    std::set<FaultKind> fixes_given;
    for (const Fault& fault : faults) {
      const std::string lead = fmt::format("{}. ", &fault - faults.data() + 1);
      text.line(Text(lead + std::string(title_of(fault)), Style::kBold) + ": " + text_of(fault));
      if (!fault.why_hint.empty()) {
        text.line({"only a hint: " + fault.why_hint, Style::kFaint}, lead.size());
      } else if (fixes_given.insert(fault.kind).second) {
        text.line(Text("fix: ", Style::kGood) + fix_for(fault), lead.size());
      }
    }
    text.omitted(count - faults.size(), noun, "--limit");
  }

  void write_text(TextWriter& text) const override {
    if (report.problem_count == 0) {
      text.line(Text("no problems", report.blind_spots.empty() ? Style::kGood : Style::kPlain) +
                " in " + counted(report.blocks_checked, "block"));
    }
    write_faults(text, report.problems, report.problem_count, "problem", Style::kBad);
    write_faults(text, report.hints, report.hint_count, "hint", Style::kWarning);
  }

  void write_json(JsonWriter& json) const override {
    json.field("blocks_checked", report.blocks_checked);
    json.field("problem_count", report.problem_count).field("problems", report.problems);
    json.field("hint_count", report.hint_count).field("hints", report.hints);
    json.field("skipped", report.skipped).field("blind_spots", report.blind_spots);
  }
};

std::unique_ptr<Result> run(Request& request) {
  Session& session = request.session();
  require_libauto(session, "metadata to verify");
  auto result = std::make_unique<VerifyResult>();
  result->is_strict = request.has("--strict");
  result->report =
      verify_heap(session.view(),
                  {request.zone(), request.number("--limit", request.has("--json") ? 1000 : 5)});
  result->warnings = result->report.skipped;
  return result;
}

}  // namespace

Command verify_command() {
  return {
      .name = "verify",
      .brief = "check the heap for damage, missed barriers and dangling pointers",
      .description =
          "Works out the cross map, spans, free cells and tables again and compares. Then looks "
          "for old-to-young pointers on clean cards, local blocks seen from outside their "
          "threads, strong slots that point to freed blocks, cycles through a root that nothing "
          "else holds, and Members in malloc memory. A problem has a reachable "
          "holder and a slot that is known to be a pointer; any other word that looks wrong is "
          "a hint. The status is 1 if there is a problem.",
      .example = "verify",
      .options = {{"--strict", "", "fail on hints too"},
                  {"--limit", "N",
                   "show at most N problems and N hints, or all (5; 1000 in JSON)"}},
      .run = run};
}

}  // namespace inspector
