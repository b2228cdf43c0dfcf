// What an audit found, and the four forms that it is written in. It holds only strings and numbers,
// so it outlives the program.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "debugger/analysis/overview.h"
#include "debugger/render/explained_path.h"
#include "debugger/render/growth.h"

namespace inspector::audit {

// From best to worst: a certain failure outweighs any doubt.
enum class Outcome : std::uint8_t { kSkipped, kPassed, kUndecided, kFailed };
std::string_view outcome_name(Outcome outcome);

struct Example {
  std::string caption;  // "3 blocks, 288 B, held like this"
  ExplainedPath path;
  std::vector<SourceLocation> site;  // Of the block at the path's end; empty if it is not known.
};

struct AllowedLeak {
  int line = 0;
  std::string reason;
  std::uint64_t count = 0;
};

// One rule at one checkpoint. If there were several visits, it describes the first one that had the
// worst outcome.
struct Verdict {
  std::string rule;
  int line = 0;
  std::string checkpoint;  // Empty for a stop without a name.
  Outcome outcome = Outcome::kPassed;
  std::uint64_t process = 0;
  std::uint64_t visit = 1;
  std::uint64_t visits = 1;
  std::uint64_t visits_with_outcome = 1;

  std::vector<std::string> findings;  // At least one, the worst first.
  std::optional<Amount> amount;
  std::optional<Retained> retained;
  std::optional<Growth> growth;  // Its lists are filled only for a failure.
  std::vector<AllowedLeak> allowed;
  std::vector<Example> examples;
};

struct Report {
  std::string rules_path;
  std::string source;
  std::vector<Verdict> verdicts;
  std::vector<std::string> errors;  // What keeps the audit as a whole from passing.
  std::vector<std::string> warnings;
  std::optional<Overview> overview;

  Outcome outcome() const;
  std::size_t count(Outcome outcome) const;
  // "2 passed, 1 failed"
  std::string tally() const;
  // With kUndecided: the first cause.
  std::string cause() const;
  // "rules.toml:12"
  std::string place(const Verdict& verdict) const;
};

// "at after-close, 3 of 10 visits, first at visit 4"
std::string describe_occasion(const Verdict& verdict);
// "2 blocks allowed by line 20: the font cache is never freed"
std::string describe_allowed(const AllowedLeak& leak);

void write_report_text(TextWriter& text, const Report& report);
// What stands below a verdict's heading.
void write_verdict_details(TextWriter& text, const Verdict& verdict, std::size_t indent);
void write_report_fields(JsonWriter& json, const Report& report);
std::string report_as_junit(const Report& report);
// Under 5 MB, whatever the heap.
std::string report_as_html(const Report& report);
// The same page without an audit.
std::string overview_as_html(const Overview& overview, const std::string& source,
                             const std::vector<std::string>& warnings);

}  // namespace inspector::audit
