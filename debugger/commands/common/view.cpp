#include "debugger/commands/common/view.h"

#include "debugger/support/word_lists.h"

namespace inspector {

void warn_of(const Certainty& certainty, Result& result) {
  result.warn_of_each("some references may have been missed: ", certainty.blind_spots);
  if (!certainty.unreadable_registers.empty()) {
    result.warnings.push_back(unreadable_registers_warning(certainty.unreadable_registers));
  }
}

std::string ignoring_clause(const std::vector<std::string>& ignored) {
  return ignored.empty() ? "" : ", ignoring " + list_in_words(ignored);
}

}  // namespace inspector
