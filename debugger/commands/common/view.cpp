#include "debugger/commands/common/view.h"

#include <fmt/core.h>

#include "debugger/commands/common/options.h"
#include "debugger/naming/ignore_filter.h"

namespace inspector {

void Certainty::add_warnings(Result& result) const {
  for (const std::string& spot : blind_spots) {
    result.warnings.push_back("some references may have been missed: " + spot);
  }
  for (const std::string& registers : unreadable_registers) {
    result.warnings.push_back(fmt::format(
        "the {} registers cannot be read here, and one of them could hold a block", registers));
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

const Dominators& View::dominators(const std::function<void()>& meanwhile) {
  if (!graph_) return session_.dominators(meanwhile);
  if (!dominators_) return dominators_.emplace(*graph_, progress(), meanwhile);
  if (meanwhile) meanwhile();
  return *dominators_;
}

std::string ignoring_clause(const std::vector<std::string>& ignored) {
  std::string clause;
  for (std::size_t i = 0; i < ignored.size(); ++i) {
    clause += (i == 0 ? ", ignoring " : i + 1 == ignored.size() ? " and " : ", ") + ignored[i];
  }
  return clause;
}

}  // namespace inspector
