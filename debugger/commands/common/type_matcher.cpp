#include "debugger/commands/common/type_matcher.h"

#include <fmt/core.h>

#include "debugger/naming/ignore_filter.h"
#include "debugger/render/block_groups.h"

namespace inspector {

TypeMatcher::TypeMatcher(Names& names, std::string wanted)
    : names_(names), wanted_(std::move(wanted)) {
  if (wanted_.ends_with('?')) wanted_.pop_back();
  for (const std::string_view keyword : {"struct ", "class ", "union "}) {
    if (wanted_.starts_with(keyword)) wanted_.erase(0, keyword.size());
  }
}

bool TypeMatcher::matches(BlockId block) {
  const TypeId id = names_.type_of(block);
  if (id == kNoType) return false;
  if (id >= by_type_.size()) by_type_.resize(std::size_t{id} + 1);
  if (!by_type_[id]) {
    const TypeName& type = names_.type(id);
    by_type_[id] = goes_by(type, wanted_) || without_indexes(type.name) == wanted_;
    matched_ |= *by_type_[id];
  }
  return *by_type_[id];
}

void TypeMatcher::check_known(const std::string& prefix) {
  if (matched_ || names_.find_type(wanted_)) return;
  throw Error(fmt::format("no type is called '{}'; `{} types` lists those that blocks have",
                          wanted_, prefix));
}

}  // namespace inspector
