#include "debugger/audit/auditor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "debugger/analysis/overview.h"
#include "debugger/render/faults.h"
#include "debugger/snapshot/snapshot.h"
#include "debugger/support/spelling.h"

namespace inspector::audit {
namespace {

bool contains(const std::vector<std::string>& list, const std::string& wanted) {
  return std::find(list.begin(), list.end(), wanted) != list.end();
}

bool applies_at(const Rule& rule, const std::string& checkpoint) {
  return rule.at.empty() || contains(rule.at, checkpoint);
}

void check_verify(Verdict& verdict, const Rule& rule, const Stop& stop) {
  constexpr std::size_t kMostShown = 5;
  Session& session = stop.session;
  const Heap& heap = session.heap();
  if (!heap.capabilities().can_be_verified) {
    add_finding(verdict, Outcome::kUndecided,
                "verify needs the process or core of a program on libauto");
    return;
  }
  const VerifyReport report = verify_heap(session.view(), {stop.zone, kMostShown});
  const bool is_strict = rule.verify == VerifyLevel::kHintsToo;
  const bool is_clean = report.problem_count == 0 && (!is_strict || report.hint_count == 0);
  add_finding(verdict, is_clean ? Outcome::kPassed : Outcome::kFailed,
              fmt::format("verify found {}{}", counted(report.problem_count, "problem"),
                          is_strict ? " and " + counted(report.hint_count, "hint") : ""));
  for (const Fault& fault : report.problems) verdict.findings.push_back(text_of(fault).plain());
  for (const Fault& fault : report.hints) {
    if (is_strict) verdict.findings.push_back(text_of(fault).plain());
  }
  for (const std::string& check : report.skipped) verdict.findings.push_back("skipped: " + check);
  for (const std::string& spot : report.blind_spots) {
    if (contains(verdict.findings, "the heap is incomplete: " + spot)) continue;
    add_finding(verdict, Outcome::kUndecided, "verify could not see everything: " + spot);
  }
}

void merge(std::map<std::string, Verdict>& verdicts, Verdict verdict) {
  const auto [entry, is_first] = verdicts.try_emplace(verdict.checkpoint, verdict);
  if (is_first) return;
  Verdict& kept = entry->second;
  verdict.visit = verdict.visits = ++kept.visits;
  if (verdict.outcome == kept.outcome) ++kept.visits_with_outcome;
  if (verdict.outcome > kept.outcome) kept = std::move(verdict);
}

}  // namespace

Auditor::Auditor(RuleFile rules, AuditOptions options, Progress& progress)
    : file_(std::move(rules)),
      options_(std::move(options)),
      progress_(progress),
      states_(file_.rules.size()),
      report_{.rules_path = file_.path} {
  for (std::size_t i = 0; i < states_.size(); ++i) {
    const Rule& rule = file_.rules[i];
    if (rule.baseline.empty()) continue;
    if (const auto error = attempt([&] { read_baseline(rule, states_[i]); })) {
      throw Error(fmt::format("{}:{}: {}", file_.path, rule.line, *error));
    }
  }
}

Chosen Auditor::choose(const Rule& rule, Selector& selector) const {
  std::vector<const Allowance*> found;
  for (const Allowance& allowance : file_.allowances) {
    if (allowance.rules.empty() || contains(allowance.rules, rule.name))
      found.push_back(&allowance);
  }
  return selector.choose(rule.selection, rule.ignore, rule.allow_untyped, found);
}

void Auditor::read_baseline(const Rule& rule, RuleState& state) {
  const Snapshot snapshot = open_snapshot(rule.baseline, &progress_);
  Session session(snapshot.heap, snapshot.names);
  session.report_progress_to(&progress_);
  Lexicon lexicon;
  Selector selector(session, lexicon);
  const Chosen chosen = choose(rule, selector);
  state.starts[0] = take_start(rule, chosen);
  if (!chosen.abbreviated_type.empty()) state.type_meanings.add(chosen.abbreviated_type);
  if (options_.wants_overview && !first_census_) {
    first_census_ = take_census(session.view());
    first_name_ = rule.baseline;
  }
}

bool Auditor::cares_about(const std::string& checkpoint) const {
  return std::any_of(file_.rules.begin(), file_.rules.end(), [&](const Rule& rule) {
    return applies_at(rule, checkpoint) || (!rule.since.empty() && rule.since == checkpoint);
  });
}

// Stops that have loaded the same files share a vocabulary.
Lexicon& Auditor::lexicon_of(Session& session) {
  std::string files;
  if (session.has_target()) {
    for (const Module& module : session.target().modules()) files += module.path + '\n';
  }
  return lexicons_[files];
}

void Auditor::check(const Stop& stop) {
  if (!contains(checkpoints_, stop.checkpoint)) checkpoints_.push_back(stop.checkpoint);
  Selector selector(stop.session, lexicon_of(stop.session), stop.zone);
  // A process that dies leaves a heap with holes in its very tables, from which even a failure is
  // not certain. So the rules work on a copy of their states until that is ruled out.
  std::vector<RuleState> states = states_;
  bool has_failed = has_failed_;
  for (std::size_t i = 0; i < states.size(); ++i) {
    std::optional<Verdict> verdict = check_rule(file_.rules[i], states[i], stop, selector);
    if (!verdict) continue;
    has_failed |= verdict->outcome == Outcome::kFailed;
    merge(states[i].verdicts, std::move(*verdict));
  }
  if (const auto death = stop.session.death()) throw Error(*death);
  states_ = std::move(states);
  const bool had_failed = std::exchange(has_failed_, has_failed);
  // The page shows the heap at the first failure, or else at the end.
  if (options_.wants_overview && !had_failed) update_overview(stop);
}

std::optional<Verdict> Auditor::check_rule(const Rule& rule, RuleState& state, const Stop& stop,
                                           Selector& selector) {
  const auto own_start = state.starts.find(stop.process);
  const Start* start = own_start != state.starts.end() ? &own_start->second
                       : state.starts.empty()          ? nullptr
                                                       : &state.starts.at(0);
  const bool starts_here = !rule.since.empty() && rule.since == stop.checkpoint;
  const bool lacks_start = rule.limits_growth() && start == nullptr;
  // A missing start is no fault in a rule that applies everywhere, or that starts at this very
  // checkpoint. Such a rule just has nothing to compare with yet.
  const bool waits = lacks_start && (rule.at.empty() || starts_here);
  const bool has_level_limit = rule.limits_level() || rule.verify != VerifyLevel::kNone;
  const bool judges = applies_at(rule, stop.checkpoint) && (!waits || has_level_limit);
  if (!judges && !starts_here) return std::nullopt;

  Verdict verdict = {
      .rule = rule.name, .line = rule.line, .checkpoint = stop.checkpoint, .process = stop.process};
  std::optional<Chosen> chosen;
  if (rule.limits_blocks()) {
    chosen = choose(rule, selector);
    check_names(rule, state, *chosen, stop.session);
    for (const auto& used : chosen->allowed) used_allowances_.insert(used.first);
  }
  if (judges && chosen) {
    const Census* before = start != nullptr ? &start->census : nullptr;
    check_limits(verdict, rule, *chosen, start);
    state.has_compared |= start != nullptr;
    const auto earlier = state.verdicts.find(stop.checkpoint);
    const bool is_news =
        earlier == state.verdicts.end() || earlier->second.outcome < verdict.outcome;
    if (verdict.outcome == Outcome::kFailed && is_news) {
      explain_failure(verdict, rule, *chosen, before);
    }
  }
  if (judges && rule.verify != VerifyLevel::kNone) {
    check_verify(verdict, rule, stop);
  }
  if (judges && lacks_start && !waits) {
    add_finding(verdict, Outcome::kUndecided,
                fmt::format("checkpoint '{}' was not reached before this one", rule.since));
  }
  if (starts_here && chosen) {
    state.starts[0] = state.starts[stop.process] = take_start(rule, *chosen);
  }
  return judges ? std::optional(std::move(verdict)) : std::nullopt;
}

void Auditor::check_names(const Rule& rule, RuleState& state, const Chosen& chosen,
                          Session& session) {
  Lexicon& lexicon = lexicon_of(session);
  const auto settle = [&](NameCheck& name, const std::string& written, bool seen, auto why_not) {
    if (name.confirmed || written.empty()) return;
    name.doubt.reset();
    if (!seen) name.doubt = (lexicon.*why_not)(session.names(), written);
    name.confirmed = !name.doubt;
  };
  if (!chosen.abbreviated_type.empty()) state.type_meanings.add(chosen.abbreviated_type);
  // A name that is ambiguous at one stop counts nothing there, whatever it meant at another. One
  // that changes its meaning between stops would compare two different types.
  if (chosen.ambiguous_type) {
    state.type = {.confirmed = true, .doubt = chosen.ambiguous_type};
  } else if (state.type_meanings.is_ambiguous()) {
    state.type = {.confirmed = true, .doubt = state.type_meanings.describe(rule.selection.type)};
  } else if (!chosen.site_in_type.empty()) {
    settle(state.type, chosen.site_in_type, chosen.knows_type, &Lexicon::why_no_site);
  } else {
    settle(state.type, rule.selection.type, chosen.knows_type, &Lexicon::why_no_type);
  }
  settle(state.site, rule.selection.site, chosen.saw_site, &Lexicon::why_no_site);
  settle(state.holder, rule.selection.held_through, chosen.saw_holder, &Lexicon::why_no_holder);
  const std::vector<std::string> unmatched = chosen.view->unmatched();
  for (const std::string& word : rule.ignore) {
    settle(state.ignored[word], word, !contains(unmatched, word), &Lexicon::why_no_holder);
  }
  state.saw_site |= chosen.saw_site;
  for (const std::string& warning : chosen.warnings) {
    warn(fmt::format("{}:{}: {}", file_.path, rule.line, warning));
  }
}

void Auditor::update_overview(const Stop& stop) {
  View& all = stop.session.view();
  Overview& overview = report_.overview.emplace(take_overview(all));
  overview.checkpoint = stop.checkpoint;
  if (first_census_) {
    overview.growth = compare(*first_census_, take_census(all));
    overview.growth_since = first_name_;
  } else if (!options_.has_one_stop && !has_failed_) {
    first_census_ = take_census(all);
    first_name_ = stop.checkpoint;
  }
}

void Auditor::conclude(const Rule& rule, RuleState& state, const std::set<std::string>& reached) {
  const auto add = [&](const std::string& checkpoint, Outcome outcome, std::string why) {
    report_.verdicts.push_back({.rule = rule.name,
                                .line = rule.line,
                                .checkpoint = checkpoint,
                                .outcome = outcome,
                                .visit = 0,
                                .visits = 0,
                                .findings = {std::move(why)}});
  };
  const auto never_reached = [&](const std::string& checkpoint) {
    const std::vector<std::string> known(reached.begin(), reached.end());
    const std::string hint = did_you_mean(checkpoint, known);
    return fmt::format("checkpoint '{}' was never reached{}", checkpoint,
                       hint.empty() ? options_.unreached_advice : hint);
  };

  const std::size_t first = report_.verdicts.size();
  for (const std::string& checkpoint : checkpoints_) {
    const auto found = state.verdicts.find(checkpoint);
    if (found == state.verdicts.end()) continue;
    Verdict& verdict = report_.verdicts.emplace_back(std::move(found->second));
    for (const NameCheck* name : {&state.type, &state.site, &state.holder}) {
      if (!name->doubt) continue;
      // Figures about a name that does not exist would only mislead.
      if (verdict.outcome == Outcome::kPassed) verdict.findings.clear();
      if (verdict.outcome == Outcome::kFailed) {
        verdict.findings.push_back(*name->doubt);
        continue;
      }
      verdict.findings.insert(verdict.findings.begin(), *name->doubt);
      verdict.outcome = Outcome::kUndecided;
      verdict.visits_with_outcome = verdict.visits;
    }
  }
  bool was_due = rule.at.empty();
  for (const std::string& checkpoint : rule.at) {
    if (reached.contains(checkpoint)) {
      was_due = true;
    } else if (options_.skips_other_checkpoints) {
      add(checkpoint, Outcome::kSkipped, "this stop is another checkpoint");
    } else {
      add(checkpoint, Outcome::kUndecided, never_reached(checkpoint));
    }
  }
  const bool is_undecided =
      std::any_of(report_.verdicts.begin() + std::ptrdiff_t(first), report_.verdicts.end(),
                  [](const Verdict& verdict) { return verdict.outcome == Outcome::kUndecided; });
  if (was_due && !is_undecided && !rule.since.empty() && !state.has_compared) {
    add("", Outcome::kUndecided,
        reached.contains(rule.since)
            ? fmt::format("nothing came after checkpoint '{}' to compare with it", rule.since)
            : never_reached(rule.since));
  } else if (report_.verdicts.size() == first) {
    add("", Outcome::kUndecided, "the rule was never checked");
  }
  // Ignoring too little can only fail a rule, so this is no reason to doubt a pass.
  for (const auto& [word, name] : state.ignored) {
    if (!name.doubt) continue;
    const std::string keywords[] = {"stacks", "doubtful"};
    warn(fmt::format("{}: ignore changes nothing: {}{}", file_.path, *name.doubt,
                     did_you_mean(word, keywords)));
  }
  if (SitePattern(rule.selection.site).has_line() && state.site.confirmed && !state.saw_site) {
    warn(fmt::format("{}:{}: no block was seen from {}; if that line has moved, name its function",
                     file_.path, rule.line, rule.selection.site));
  }
}

Report Auditor::finish(std::string source, const std::set<std::string>& reached) {
  report_.source = std::move(source);
  for (std::size_t i = 0; i < states_.size(); ++i) conclude(file_.rules[i], states_[i], reached);
  for (const Allowance& allowance : file_.allowances) {
    // Blocks that were not seen may have needed it.
    if (!report_.errors.empty() || report_.count(Outcome::kUndecided) != 0) break;
    if (used_allowances_.contains(&allowance)) continue;
    warn(fmt::format("{}:{}: no block needed this [[allow]]", file_.path, allowance.line));
  }
  return std::move(report_);
}

void Auditor::warn(const std::string& warning) {
  if (!contains(report_.warnings, warning)) report_.warnings.push_back(warning);
}

}  // namespace inspector::audit
