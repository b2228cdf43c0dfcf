// audit: checks a rule file at this stop, or at each checkpoint of a program that it runs.
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstring>

#include "debugger/analysis/symbol_cache.h"
#include "debugger/audit/audited_run.h"
#include "debugger/audit/auditor.h"
#include "debugger/audit/termination_watch.h"
#include "debugger/commands/command.h"
#include "debugger/commands/common/source.h"
#include "debugger/snapshot/snapshot.h"
#include "debugger/support/output_file.h"
#include "debugger/target/attached_process.h"
#include "debugger/target/local_process.h"
#include "debugger/target/residency.h"

namespace inspector {
namespace {

using namespace audit;

struct SavedSnapshot {
  std::string checkpoint;
  std::string file;
};

struct AuditResult : Result {
  Report report;
  std::vector<SavedSnapshot> snapshots;
  std::vector<std::string> unwritten;  // Why each report or snapshot could not be written.

  void write_text(TextWriter& text) const override { write_report_text(text, report); }
  void write_json(JsonWriter& json) const override {
    write_report_fields(json, report);
    json.objects("snapshots", snapshots, [&](const SavedSnapshot& saved) {
      json.field("checkpoint", saved.checkpoint).field("file", saved.file);
    });
  }
  Status status() const override {
    const Outcome outcome = report.outcome();
    if (outcome == Outcome::kFailed) return Status::kFoundProblems;
    const bool is_done = outcome == Outcome::kPassed && unwritten.empty();
    return is_done ? Status::kAnswered : Status::kCouldNotAnswer;
  }
  std::string error() const override {
    if (status() != Status::kCouldNotAnswer) return "";
    return report.outcome() == Outcome::kUndecided ? report.cause() : unwritten.front();
  }
};

Report audit_stop(Request& request, RuleFile rules) {
  Session& session = request.session();
  const SnapshotOrigin* origin = snapshot_origin(session.heap());
  const std::string checkpoint =
      request.value("--at").value_or(origin != nullptr ? origin->checkpoint : "");
  Auditor auditor(
      std::move(rules),
      {.wants_overview = request.has("--html"),
       .has_one_stop = true,
       .skips_other_checkpoints = request.has("--at"),
       .unreached_advice = "; --at NAME says which one this stop is, and skips the rest"},
      session.progress());
  if (request.has("--at") && !auditor.cares_about(checkpoint)) {
    throw Error(fmt::format("no rule applies at checkpoint '{}'", checkpoint));
  }
  auditor.check({.session = session, .checkpoint = checkpoint, .zone = request.zone()});
  for (const std::string& warning : session.warnings()) auditor.warn(warning);
  return auditor.finish(describe_source(session), {checkpoint});
}

// Saves each checkpoint as FOLDER/NAME.snapshot, and later visits as NAME.2.snapshot and so on.
class SnapshotFolder {
 public:
  explicit SnapshotFolder(std::string path) : path_(std::move(path)) {
    if (mkdir(path_.c_str(), 0777) != 0 && errno != EEXIST) {
      throw Error(fmt::format("cannot make {}: {}", path_, std::strerror(errno)));
    }
  }

  SavedSnapshot save(Session& session, const std::string& source, const std::string& checkpoint) {
    constexpr std::size_t kLongestName = 200;
    std::string name = checkpoint.empty() ? "_" : checkpoint.substr(0, kLongestName);
    const auto is_unsafe = [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; };
    std::ranges::replace_if(name, is_unsafe, '_');
    if (const int visit = ++visits_[name]; visit > 1) name += fmt::format(".{}", visit);
    const std::string file = fmt::format("{}/{}.snapshot", path_, name);
    write_snapshot(file, session.heap(), session.names(),
                   {source, checkpoint, session.warnings(), read_resident_bytes(session.target())},
                   session.progress());
    return {checkpoint, file};
  }

 private:
  std::string path_;
  std::map<std::string, int> visits_;
};

std::unique_ptr<Session> open_waiting_process(const Checkpoint& checkpoint, SymbolCache& symbols,
                                              Progress& progress) {
  // Threads that the program could not park are stopped from outside.
  auto session = std::make_unique<Session>(checkpoint.threads_parked
                                               ? std::make_unique<LocalProcess>(checkpoint.process)
                                               : attach_to_process(checkpoint.process, &progress),
                                           &symbols);
  session->report_progress_to(&progress);
  return session;
}

Report audit_program(Request& request, RuleFile rules, const std::string& source,
                     AuditResult& result) {
  TerminationWatch progress(request.progress());
  // A snapshot may be asked about any site later.
  const RunOptions options{request.operands(), request.has("--json"),
                           rules.chooses_by_site() || request.has("--save-snapshots")};
  Auditor auditor(std::move(rules), {.wants_overview = request.has("--html")}, progress);
  std::optional<SnapshotFolder> folder;
  if (const auto path = request.value("--save-snapshots")) folder.emplace(*path);

  SymbolCache symbols;
  std::set<std::string> reached;
  std::set<std::string> unreadable;
  std::set<std::string> unsaved;
  const auto check = [&](Session& session, const Checkpoint& checkpoint) {
    if (!auditor.cares_about(checkpoint.name)) return;
    Stop stop = {session, checkpoint.name, static_cast<std::uint64_t>(checkpoint.process)};
    if (checkpoint.zone != 0) stop.zone = checkpoint.zone - 1;
    auditor.check(stop);
    for (const std::string& warning : session.warnings()) auditor.warn(warning);
  };
  const auto save = [&](Session& session, const std::string& name) {
    session.heap();  // A heap that cannot be opened is no fault of the folder.
    const auto error =
        attempt([&] { result.snapshots.push_back(folder->save(session, source, name)); });
    if (error && unsaved.insert(name).second) result.unwritten.push_back(*error);
  };
  const auto visit = [&](const Checkpoint& checkpoint) {
    reached.insert(checkpoint.name);
    if (!folder && !auditor.cares_about(checkpoint.name)) return;
    std::unique_ptr<Session> session;
    auto error = attempt([&] {
      session = open_waiting_process(checkpoint, symbols, progress);
      if (folder) save(*session, checkpoint.name);
      check(*session, checkpoint);
    });
    if (const auto death = session ? session->death() : std::nullopt) error = death;
    if (error && unreadable.insert(checkpoint.name).second) {
      auditor.add_error(fmt::format("cannot audit checkpoint '{}': {}", checkpoint.name, *error));
    }
  };
  std::vector<std::string> failures;
  try {
    failures = run_audited(options, progress, visit);
  } catch (const Interrupted&) {
    if (TerminationWatch::signal_name().empty()) throw;
    failures = {fmt::format("the audit was ended by {}", TerminationWatch::signal_name())};
  }
  for (const std::string& failure : failures) auditor.add_error(failure);
  if (reached.empty() && failures.empty()) {
    auditor.add_error(fmt::format(
        "{} reached no checkpoint, not even exit: does it use libauto, and end by exit() or by "
        "returning from main()? A script that starts a stock Boehm GC program needs --boehm",
        request.operands()[0]));
  }
  return auditor.finish(source, reached);
}

void check_usage(const Request& request) {
  if (!request.has("--rules")) throw UsageError("--rules FILE is needed");
  const bool runs = !request.operands().empty();
  if (runs && request.prefix() == "gc") {
    throw UsageError("only `autogc audit`, in a shell, runs a program");
  }
  for (const char* option : {"--at", "--zone"}) {
    if (runs && request.has(option)) {
      throw UsageError(fmt::format("{} does not go with a program to run", option));
    }
  }
  for (const char* option : {"--save-snapshots", "--boehm"}) {
    if (!runs && request.has(option)) throw UsageError(fmt::format("{} needs -- PROGRAM", option));
  }
}

constexpr std::pair<const char*, std::string (*)(const Report&)> kForms[] = {
    {"--junit", report_as_junit}, {"--html", report_as_html}};

// Each by itself, so that one that cannot be written takes no other with it.
void write_reports(const Request& request, AuditResult& result) {
  for (const auto& form : kForms) {
    const auto path = request.value(form.first);
    if (!path) continue;
    const auto error = attempt([&] {
      OutputFile file(*path);
      file.write(form.second(result.report));
      file.commit();
    });
    if (error) result.unwritten.push_back(*error);
  }
}

std::unique_ptr<Result> run(Request& request) {
  check_usage(request);
  std::string source;
  for (const std::string& word : request.operands()) source += (source.empty() ? "" : " ") + word;
  auto result = std::make_unique<AuditResult>();
  const std::string rules_path = *request.value("--rules");
  const auto audit = [&] {
    RuleFile rules = read_rules(rules_path);
    if (request.operands().empty()) return audit_stop(request, std::move(rules));
    for (const auto& form : kForms) {
      // Better to learn of a bad path now than after a long run.
      if (const auto path = request.value(form.first)) const OutputFile trial(*path);
    }
    return audit_program(request, std::move(rules), source, *result);
  };
  // An audit that cannot start or end still writes its reports, or an earlier pass would stay.
  const auto give_up = [&](const std::string& why) {
    result->report = {.rules_path = rules_path, .source = source, .errors = {why}};
  };
  try {
    if (const auto error = attempt([&] { result->report = audit(); })) give_up(*error);
  } catch (const Interrupted& interruption) {
    give_up(interruption.what());
    write_reports(request, *result);
    throw;
  }
  const Session* session = request.session_if_open();
  if (const auto death = session != nullptr ? session->death() : std::nullopt) give_up(*death);

  write_reports(request, *result);
  result->warnings = result->report.warnings;
  for (const std::string& why : result->unwritten) {
    if (why != result->error()) result->warnings.push_back(why);
  }
  return result;
}

}  // namespace

Command audit_command() {
  return {.name = "audit",
          .operands = "[-- PROGRAM ARGS...]",
          .brief = "check the heap against a file of rules",
          .description =
              "With a PROGRAM, in a shell, it runs that and checks the rules at each "
              "auto_zone_checkpoint() and at exit. The status is 0 if every rule passed, 1 if one "
              "failed, and 2 if the audit could not tell.",
          .example = "audit --rules heap-rules.toml",
          .options = {{"--rules", "FILE", "the rules, in TOML"},
                      {"--junit", "FILE", "also write the verdicts as JUnit XML"},
                      {"--html", "FILE", "also write a report as one HTML page"},
                      {"--at", "NAME", "take this stop for that checkpoint; skip rules for others"},
                      {"--save-snapshots", "FOLDER",
                       "save a snapshot at each of PROGRAM's checkpoints"},
                      {"--boehm", "", "PROGRAM is a script that starts a stock Boehm GC program"}},
          .run = run};
}

}  // namespace inspector
