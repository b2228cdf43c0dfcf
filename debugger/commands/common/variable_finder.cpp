#include "debugger/commands/common/variable_finder.h"

namespace inspector {

const RootLabel& VariableFinder::find(Session& session, const Root& root) {
  if (root.kind == RootKind::kGlobal && extent_.contains(root.slot)) return label_;
  extent_ = {};
  label_ = label_root(session.heap(), session.names(), root);
  label_.name.member = {};
  label_.retain_count = 0;
  if (root.kind == RootKind::kGlobal && session.has_target()) {
    if (const auto symbol = session.symbols().containing(root.slot)) {
      extent_ = {symbol->address, symbol->address + symbol->size};
      // Without debug info a slot is called "g_table+0x18".
      if (label_.name.name.starts_with(symbol->name + "+")) label_.name.name = symbol->name;
    }
  }
  RootLabel anywhere = label_;
  anywhere.slot = 0;
  key_ = anywhere.text().plain();
  return label_;
}

}  // namespace inspector
