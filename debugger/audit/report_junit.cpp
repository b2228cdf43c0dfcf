// A report as JUnit XML: a test case for each verdict, and one for each error of the audit itself.
// It keeps to the strictest schema in common use, that of Jenkins' xUnit plugin.
#include <fmt/core.h>

#include "debugger/audit/markup.h"
#include "debugger/audit/report.h"

namespace inspector::audit {
namespace {

std::string details(const Verdict& verdict) {
  TextWriter text;
  write_verdict_details(text, verdict, 0);
  std::string escaped;
  for (std::string_view rest = text.str(); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    escaped += escape_markup(line) + '\n';
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  }
  return escaped;
}

std::string test_case(const Report& report, const Verdict& verdict) {
  const std::string name =
      verdict.rule + (verdict.checkpoint.empty() ? "" : " [" + verdict.checkpoint + "]");
  const std::string start =
      fmt::format(R"(    <testcase classname="autogc.audit" name="{}")", escape_markup(name));
  if (verdict.outcome == Outcome::kPassed) return start + "/>\n";
  const char* tag = verdict.outcome == Outcome::kFailed    ? "failure"
                    : verdict.outcome == Outcome::kSkipped ? "skipped"
                                                           : "error";
  return fmt::format("{0}>\n      <{1} message=\"{2}\">{3}</{1}>\n    </testcase>\n", start, tag,
                     escape_markup(verdict.findings[0]),
                     escape_markup(report.place(verdict)) + '\n' + details(verdict));
}

}  // namespace

std::string report_as_junit(const Report& report) {
  const std::string counts = fmt::format(
      R"(tests="{}" failures="{}" errors="{}")", report.verdicts.size() + report.errors.size(),
      report.count(Outcome::kFailed), report.count(Outcome::kUndecided) + report.errors.size());
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {0}>\n"
      "  <testsuite name=\"autogc audit\" {0} skipped=\"{1}\" file=\"{2}\">\n",
      counts, report.count(Outcome::kSkipped), escape_markup(report.rules_path));
  for (const Verdict& verdict : report.verdicts) xml += test_case(report, verdict);
  for (const std::string& error : report.errors) {
    xml += fmt::format(
        "    <testcase classname=\"autogc.audit\" name=\"the audit can be trusted\">\n"
        "      <error message=\"{0}\">{0}</error>\n    </testcase>\n",
        escape_markup(error));
  }
  if (!report.warnings.empty()) {
    xml += "    <system-err>";
    for (const std::string& warning : report.warnings) xml += escape_markup(warning) + '\n';
    xml += "</system-err>\n";
  }
  return xml + "  </testsuite>\n</testsuites>\n";
}

}  // namespace inspector::audit
