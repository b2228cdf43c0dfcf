// A report's summary, and its text and JSON forms.
#include "debugger/audit/report.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/render/facts.h"

namespace inspector::audit {
namespace {

Text badge(Outcome outcome) {
  switch (outcome) {
    case Outcome::kSkipped:
      return {"skip", Style::kFaint};
    case Outcome::kPassed:
      return {"pass", Style::kGood};
    case Outcome::kFailed:
      return {"FAIL", Style::kBad};
    case Outcome::kUndecided:
      break;
  }
  return {"????", Style::kWarning};
}

void write_verdict_fields(JsonWriter& json, const Verdict& verdict) {
  const auto& amount = verdict.amount;
  json.field("rule", verdict.rule).field("line", verdict.line);
  json.name("checkpoint", verdict.checkpoint).field("status", outcome_name(verdict.outcome));
  json.field("findings", verdict.findings);
  json.field("process", unless_zero(verdict.process));
  json.field("visit", verdict.visit).field("visits", verdict.visits);
  json.field("count", amount ? std::optional(amount->count) : std::nullopt);
  json.field("bytes", amount ? std::optional(amount->bytes) : std::nullopt);
  write_retained(json, verdict.retained);
  json.field("growth", verdict.growth);
  json.objects("allowed", verdict.allowed, [&](const AllowedLeak& leak) {
    json.field("line", leak.line).field("reason", leak.reason).field("count", leak.count);
  });
  json.objects("paths", verdict.examples, [&](const Example& example) {
    write_site_fields(json.field("caption", example.caption), example.site);
    write_fields_of(json, example.path);
  });
}

}  // namespace

std::string_view outcome_name(Outcome outcome) {
  constexpr std::string_view kNames[] = {"skipped", "passed", "undecided", "failed"};
  return kNames[static_cast<std::size_t>(outcome)];
}

Outcome Report::outcome() const {
  Outcome worst = Outcome::kSkipped;
  for (const Verdict& verdict : verdicts) worst = std::max(worst, verdict.outcome);
  const bool is_spoilt = !errors.empty() || worst == Outcome::kSkipped;
  return is_spoilt ? std::max(worst, Outcome::kUndecided) : worst;
}

std::size_t Report::count(Outcome outcome) const {
  return std::count_if(verdicts.begin(), verdicts.end(),
                       [&](const Verdict& verdict) { return verdict.outcome == outcome; });
}

std::string Report::tally() const {
  std::string text;
  for (const Outcome each :
       {Outcome::kPassed, Outcome::kFailed, Outcome::kUndecided, Outcome::kSkipped}) {
    if (count(each) == 0) continue;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count(each), outcome_name(each));
  }
  return text;
}

std::string Report::cause() const {
  if (!errors.empty()) return errors.front();
  for (const Verdict& verdict : verdicts) {
    if (verdict.outcome == Outcome::kUndecided) return place(verdict) + ": " + verdict.findings[0];
  }
  return "no rule was checked";
}

std::string Report::place(const Verdict& verdict) const {
  return fmt::format("{}:{}", rules_path, verdict.line);
}

std::string describe_occasion(const Verdict& verdict) {
  if (verdict.checkpoint.empty()) return "";
  const std::string at = "at " + verdict.checkpoint;
  if (verdict.visits <= 1) return at;
  if (verdict.visits_with_outcome == verdict.visits) {
    return fmt::format("{}, {}", at, counted(verdict.visits, "visit"));
  }
  return fmt::format("{}, {} of {}, first at visit {} in process {}", at,
                     format_count(verdict.visits_with_outcome), counted(verdict.visits, "visit"),
                     format_count(verdict.visit), verdict.process);
}

std::string describe_allowed(const AllowedLeak& leak) {
  return fmt::format("{} allowed by line {}: {}", counted(leak.count, "block"), leak.line,
                     leak.reason);
}

void write_verdict_details(TextWriter& text, const Verdict& verdict, std::size_t indent) {
  for (const std::string& finding : verdict.findings) text.line(finding, indent);
  for (const AllowedLeak& leak : verdict.allowed) {
    text.line({describe_allowed(leak), Style::kFaint}, indent);
  }
  if (verdict.growth && verdict.growth->types.size() > 1) {
    text.gap();
    text.table(change_table("type", verdict.growth->types), indent);
  }
  for (const Example& example : verdict.examples) {
    text.gap();
    text.line(example.caption + ":", indent);
    write_path(text, example.path, "", indent + 2);
    if (!example.site.empty()) text.line("allocated in " + describe_site(example.site), indent + 2);
  }
}

void write_report_text(TextWriter& text, const Report& report) {
  if (report.verdicts.empty()) return;
  for (const Verdict& verdict : report.verdicts) {
    const bool is_bad = verdict.outcome > Outcome::kPassed;
    const std::string occasion = describe_occasion(verdict);
    const std::string where = report.place(verdict) + (occasion.empty() ? "" : ", " + occasion);
    if (is_bad) text.gap();
    text.line(badge(verdict.outcome) + "  " +
              Text(verdict.rule, is_bad ? Style::kBold : Style::kPlain) +
              Text("  (" + where + ")", Style::kFaint));
    if (is_bad || !verdict.allowed.empty()) write_verdict_details(text, verdict, 6);
    if (is_bad) text.gap();
  }
  text.gap();
  const Outcome outcome = report.outcome();
  // An undecided audit prints its first error as the command's error line, so it is left out here.
  for (std::size_t i = outcome == Outcome::kUndecided ? 1 : 0; i < report.errors.size(); ++i) {
    text.line({report.errors[i], Style::kBad});
  }
  text.line(Text(fmt::format("audit {}", outcome_name(outcome)),
                 outcome == Outcome::kPassed ? Style::kGood : Style::kBad) +
            ": " + report.tally());
}

void write_report_fields(JsonWriter& json, const Report& report) {
  json.field("status", outcome_name(report.outcome()));
  json.field("rules", report.rules_path).name("source", report.source);
  json.field("errors", report.errors);
  json.objects("verdicts", report.verdicts,
               [&](const Verdict& verdict) { write_verdict_fields(json, verdict); });
}

}  // namespace inspector::audit
