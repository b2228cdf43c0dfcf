// Checks a rule file at one stop after another. A rule passes only on proof: it was checked, on a
// whole heap, about names that the program has, and all that might count is within its limits.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "debugger/analysis/selector.h"
#include "debugger/audit/limits.h"
#include "debugger/audit/report.h"
#include "debugger/audit/rules.h"

namespace inspector::audit {

struct Stop {
  Session& session;
  std::string checkpoint;  // Empty for a stop without a name.
  std::uint64_t process = 0;
  std::optional<std::uint32_t> zone;  // Rules count only its blocks.
};

struct AuditOptions {
  bool wants_overview = false;
  bool has_one_stop = false;
  // The user said which checkpoint the only stop is, so rules for others are skipped, not missed.
  bool skips_other_checkpoints = false;
  std::string unreached_advice;  // Ends the message about a checkpoint that was never reached.
};

class Auditor {
 public:
  // Reads the rules' baselines. Throws Error, with the rule's line.
  Auditor(RuleFile rules, AuditOptions options, Progress& progress);

  // Whether check() has anything to do at this checkpoint.
  bool cares_about(const std::string& checkpoint) const;
  // Throws Error, and keeps no verdict, if the process dies meanwhile.
  void check(const Stop& stop);
  void warn(const std::string& warning);
  void add_error(std::string error) { report_.errors.push_back(std::move(error)); }
  // `reached` has every checkpoint that the program came to, cared about or not.
  Report finish(std::string source, const std::set<std::string>& reached);

 private:
  // Whether the program has one of a rule's names. A single stop that has the name confirms it.
  struct NameCheck {
    bool confirmed = false;
    std::optional<std::string> doubt;
  };

  struct RuleState {
    std::map<std::string, Verdict> verdicts;  // By checkpoint.
    std::map<std::uint64_t, Start> starts;    // By process. Key 0 has the latest from any process.
    NameCheck type, site, holder;
    Candidates type_meanings;  // At every stop so far, and in the baseline.
    std::map<std::string, NameCheck> ignored;
    bool saw_site = false;
    bool has_compared = false;  // Growth was measured at least once.
  };

  Chosen choose(const Rule& rule, Selector& selector) const;
  void read_baseline(const Rule& rule, RuleState& state);
  // Nothing if the rule does not apply at this stop.
  std::optional<Verdict> check_rule(const Rule& rule, RuleState& state, const Stop& stop,
                                    Selector& selector);
  void check_names(const Rule& rule, RuleState& state, const Chosen& chosen, Session& session);
  Lexicon& lexicon_of(Session& session);
  void update_overview(const Stop& stop);
  void conclude(const Rule& rule, RuleState& state, const std::set<std::string>& reached);

  RuleFile file_;
  AuditOptions options_;
  Progress& progress_;
  std::vector<RuleState> states_;
  std::map<std::string, Lexicon> lexicons_;
  std::set<const Allowance*> used_allowances_;
  std::vector<std::string> checkpoints_;  // In the order first checked.
  Report report_;
  bool has_failed_ = false;
  // The whole heap at the first stop, or in a baseline, for the overview's growth.
  std::optional<Census> first_census_;
  std::string first_name_;
};

}  // namespace inspector::audit
