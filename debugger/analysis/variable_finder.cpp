#include "debugger/analysis/variable_finder.h"

#include <fmt/core.h>

#include "debugger/support/format.h"

namespace inspector {

const RootLabel& VariableFinder::find(Session& session, const Root& root) {
  // One symbol of a runtime may hold many of its language's variables.
  const bool goes_by_symbol = root.kind == RootKind::kGlobal && root.role != RootRole::kOfLanguage;
  if (goes_by_symbol && extent_.contains(root.slot)) return label_;
  extent_ = {};
  label_ = label_root(session, root);
  // A root that has no owner is known only by the field that it is in.
  label_.name.member = {label_.why_unowned ? without_indexes(label_.name.member.field) : ""};
  label_.retain_count = 0;
  if (goes_by_symbol && session.has_target()) {
    if (const auto symbol = session.symbols().containing(root.slot)) {
      extent_ = {symbol->address, symbol->address + symbol->size};
      // Without debug info a slot is called "g_table+0x18".
      if (label_.name.name.starts_with(symbol->name + "+")) label_.name.name = symbol->name;
    }
  }
  const RootName& name = label_.name;
  key_ = fmt::format("{}\n{}\n{}\n{}\n{}\n{}:{}\n{}\n{}", static_cast<int>(root.kind), root.thread,
                     root.detail, name.name, name.frame ? std::to_string(*name.frame) : "",
                     name.file, name.line, name.function, name.doubt);
  if (label_.why_unowned) {
    key_ += fmt::format("\n{}\n{}", static_cast<int>(*label_.why_unowned), name.member.field);
  }
  return label_;
}

std::string VariableFinder::kind_of(Session& session, const Root& root) {
  constexpr const char* kKinds[] = {"in globals",        "on stacks",     "in registers",
                                    "in thread storage", "retain counts", "associations",
                                    "for finalizers"};
  const std::string name = root.kind == RootKind::kGlobal ? find(session, root).name.name : "";
  if (name.starts_with('(')) return "in roots of " + name;
  return name.empty() ? kKinds[static_cast<std::size_t>(root.kind)] : "in global " + name;
}

}  // namespace inspector
