// Finds the variable that a root slot is part of, so that the slots of a table count as one holder.
#pragma once

#include <string>

#include "debugger/analysis/labels.h"
#include "debugger/analysis/session.h"

namespace inspector {

class VariableFinder {
 public:
  // The root's label without the member; valid until the next call. Roots of one variable get equal
  // labels, as do all retain counts, and the unnamed stack slots of one frame.
  const RootLabel& find(Session& session, const Root& root);
  // Identifies the last label found: equal labels have equal keys.
  const std::string& key() const { return key_; }
  // The root's kind in a Tally: "in global g_table", "on stacks".
  std::string kind_of(Session& session, const Root& root);

 private:
  RootLabel label_;
  std::string key_;
  AddressRange extent_;  // Of the last global, whose other slots need no look-up.
};

}  // namespace inspector
