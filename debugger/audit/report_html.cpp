// A report as one HTML page that loads nothing. Only the picture, the sorting and the search need
// its script. Every part has a budget in bytes, and says what it left out.
#include <fmt/core.h>

#include <algorithm>

#include "debugger/audit/page/sections.h"
#include "report_page.h"

namespace inspector::audit {
namespace {

constexpr std::size_t kNotesBudget = 100'000;
constexpr std::size_t kVerdictsBudget = 1'500'000;

std::string notes(const std::string& title, const std::vector<std::string>& lines, Outcome tone) {
  if (lines.empty()) return "";
  const Rendered list = within(kNotesBudget, lines, "note", [&](const std::string& line) {
    return fmt::format("<div class=\"card note {}\">{}</div>\n", outcome_name(tone), html(line));
  });
  return "<h2>" + title + "</h2>\n" + list.markup + list.left_out;
}

std::string verdicts(const Report& report) {
  if (report.verdicts.empty()) return "";
  std::vector<const Verdict*> worst_first;
  for (const Verdict& verdict : report.verdicts) worst_first.push_back(&verdict);
  std::stable_sort(worst_first.begin(), worst_first.end(),
                   [](const Verdict* a, const Verdict* b) { return a->outcome > b->outcome; });
  const Rendered list =
      within(kVerdictsBudget, worst_first, "verdict", [&](const Verdict* verdict) {
        std::string body;
        for (const std::string& finding : verdict->findings) {
          body += "<p class=finding>" + html(finding) + "</p>";
        }
        body += within(kNotesBudget, verdict->allowed, "", [](const AllowedLeak& leak) {
                  return "<p>" + html(describe_allowed(leak)) + "</p>";
                }).markup;
        for (const Example& example : verdict->examples) body += path_figure(example);
        const std::string occasion = describe_occasion(*verdict);
        return fmt::format(
            "<article class=\"verdict {0}\"><span class=badge>{0}</span><div><div class=title>"
            "<h3>{1}</h3><span>{2}{3}</span></div>{4}</div></article>\n",
            outcome_name(verdict->outcome), html(verdict->rule),
            occasion.empty() ? "" : html(occasion) + " &middot; ", html(report.place(*verdict)),
            body);
      });
  return "<h2>Verdicts</h2>\n<div class=card>\n" + list.markup + list.left_out + "</div>\n";
}

std::string figure(std::string_view name, const std::string& value) {
  return fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", name, value);
}

std::string figures_of(const Overview& overview) {
  const bool knows_size = overview.memory && overview.memory->resident_bytes;
  return (knows_size ? figure("Resident", format_bytes(*overview.memory->resident_bytes)) : "") +
         figure("Reachable", format_bytes(overview.reachable.bytes)) +
         figure("Blocks", format_count(overview.reachable.count));
}

struct Heading {
  std::string_view tone;
  std::string_view brand;
  std::string title;
  std::string tab_title;
  std::string source;
  std::string figures;
};

std::string page(const Heading& heading, const std::string& body) {
  return fmt::format(
      "<!doctype html>\n<html lang=en><head><meta charset=utf-8>\n"
      "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; img-src data:; "
      "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n<link rel=icon href=\"data:,\">\n"
      "<title>{}</title>\n<style>\n{}</style></head><body>\n"
      "<header class={}><div><div><p class=brand>{}</p><h1>{}</h1>"
      "<p class=source>{}</p></div><dl class=figures>{}</dl></div></header>\n"
      "<main>\n{}</main>\n<script>\n{}</script></body></html>\n",
      heading.tab_title, kPageStyle, heading.tone, heading.brand, heading.title,
      html(heading.source), heading.figures, body, kPageScript);
}

}  // namespace

std::string report_as_html(const Report& report) {
  std::string figures = figure("Passed", format_count(report.count(Outcome::kPassed))) +
                        figure("Failed", format_count(report.count(Outcome::kFailed)));
  if (const auto count = report.count(Outcome::kUndecided)) {
    figures += figure("Undecided", format_count(count));
  }
  if (report.overview) figures += figures_of(*report.overview);
  const std::string_view outcome = outcome_name(report.outcome());
  const char* errors_title =
      report.outcome() == Outcome::kFailed ? "What else went wrong" : "Why there is no verdict";
  return page({outcome, "autogc heap audit", fmt::format("Audit {}", outcome),
               fmt::format("Heap audit {}", outcome), report.source, figures},
              notes(errors_title, report.errors, Outcome::kUndecided) + verdicts(report) +
                  notes("Warnings", report.warnings, Outcome::kSkipped) +
                  (report.overview ? heap_sections(*report.overview) : ""));
}

std::string overview_as_html(const Overview& overview, const std::string& source,
                             const std::vector<std::string>& warnings) {
  return page({"neutral", "autogc", "Heap report", "Heap report", source, figures_of(overview)},
              notes("Warnings", warnings, Outcome::kSkipped) + heap_sections(overview));
}

}  // namespace inspector::audit
