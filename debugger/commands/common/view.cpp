#include "debugger/commands/common/view.h"

#include "debugger/commands/common/options.h"
#include "debugger/naming/ignore_filter.h"
#include "debugger/support/word_lists.h"

namespace inspector {

void Certainty::add_warnings(Result& result) const {
  for (const std::string& spot : blind_spots) {
    result.warnings.push_back("some references may have been missed: " + spot);
  }
  if (!unreadable_registers.empty()) {
    result.warnings.push_back(unreadable_registers_warning(unreadable_registers));
  }
}

Certainty certainty_of(Session& session) {
  Certainty certainty{session.heap().blind_spots()};
  if (session.has_target())
    certainty.unreadable_registers = session.target().unreadable_registers();
  return certainty;
}

View::View(Request& request, Result& result)
    : session_(request.session()), ignored_(request.values("--ignore")) {
  if (ignored_.empty()) return;
  const IgnoreFilter ignore(names(), ignored_);
  graph_ = session_.graph().without(ignore.filter(), progress());
  for (const std::string& word : ignore.unmatched()) {
    result.warnings.push_back(changes_nothing(word));
  }
}

const Reachability& View::reachability() {
  if (!graph_) return session_.reachability();
  if (!reachability_) reachability_.emplace(*graph_, progress());
  return *reachability_;
}

const Dominators& View::dominators() {
  if (!graph_) return session_.dominators();
  if (!dominators_) dominators_.emplace(*graph_, progress());
  return *dominators_;
}

std::string ignoring_clause(const std::vector<std::string>& ignored) {
  return ignored.empty() ? "" : ", ignoring " + list_in_words(ignored);
}

}  // namespace inspector
