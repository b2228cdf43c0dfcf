#include "debugger/front_end/stop_tracker.h"

#include <algorithm>

#include "debugger/analysis/session.h"
#include "debugger/front_end/debugged_target.h"
#include "debugger/front_end/true_registers.h"
#include "debugger/target/x86_64/registers.h"

namespace inspector {
namespace {

bool same_registers(const std::vector<Thread>& before, const std::vector<Thread>& now) {
  return std::ranges::equal(before, now, [](const Thread& a, const Thread& b) {
    return a.os_id == b.os_id && have_same_values(a.registers, b.registers);
  });
}

bool same_hints(const DebugFileHints& before, const DebugFileHints& now) {
  const auto same_file = [](const auto& a, const auto& b) {
    return a.module_path == b.module_path && a.path == b.path;
  };
  return before.folders == now.folders && before.may_download == now.may_download &&
         std::ranges::equal(before.symbol_files, now.symbol_files, same_file);
}

}  // namespace

CommandOutput StopTracker::run(std::span<const std::string> words, bool colour,
                               Progress* progress) {
  const FrontEnd front_end{"gc", colour, progress, [this] { return session(); }, debuggee_.get()};
  CommandOutput output;
  is_running_command_ = true;
  // The command starts again if one of its expressions has changed the program. Each round keeps
  // one more expression's value, so the loop ends.
  do {
    expression_moved_program_ = false;
    output = run_command(front_end, words);
  } while (expression_moved_program_);
  is_running_command_ = false;
  values_.clear();
  if (output.status == Status::kFoundProblems) output.error = "gc " + words[0] + " found problems";
  return output;
}

std::shared_ptr<Session> StopTracker::session() {
  // We move the session out of the member, so that a failure below cannot leave an old one there.
  std::shared_ptr<Session> kept = std::move(session_);
  std::string token = debuggee_->stop_token();
  std::vector<Thread> threads = debuggee_->threads();
  for (Thread& thread : threads) {
    if (thread.registers.empty()) take_registers_from_kernel(thread);
  }
  if (!kept || token != token_ || !same_registers(threads_, threads) ||
      !same_hints(kept->target().debug_file_hints(), debuggee_->debug_file_hints())) {
    kept.reset();  // Two indexes may not fit in memory.
    kept = std::make_shared<Session>(
        open_debugged_target(debuggee_, threads,
                             [this](const std::string& text) { return evaluate(text); }),
        nullptr, *plugins_);
    token_ = std::move(token);
    threads_ = std::move(threads);
  }
  registers_token_ = debuggee_->registers_token();
  session_ = kept;
  return kept;
}

bool StopTracker::memory_is_unchanged(const Session& session) {
  bool is_same = false;  // There is no token if the program is running, or has ended.
  attempt([&] { is_same = session_.get() == &session && debuggee_->stop_token() == token_; });
  return is_same;
}

bool StopTracker::is_unchanged(const Session& session) {
  if (!memory_is_unchanged(session)) return false;
  return (registers_token_ && debuggee_->registers_token() == registers_token_) ||
         this->session().get() == &session;
}

void StopTracker::use_plugins(std::shared_ptr<const Plugins> plugins) {
  if (plugins != plugins_ && !plugins->empty()) forget();
  plugins_ = std::move(plugins);
}

void StopTracker::forget() { session_.reset(); }

std::optional<Address> StopTracker::evaluate(const std::string& expression) {
  if (expression == "NULL" || expression == "nullptr") return 0;  // Debug info seldom has macros.
  if (const auto known = values_.find(expression); known != values_.end()) return known->second;

  const std::optional<Address> value = debuggee_->evaluate(expression);
  if (is_running_command_) values_.emplace(expression, value);
  if (debuggee_->stop_token() != token_) {
    expression_moved_program_ = true;
    throw Error("evaluating `" + expression + "` ran or changed the program");
  }
  return value;
}

}  // namespace inspector
