#include "debugger/commands/common/tally.h"

#include <algorithm>
#include <vector>

namespace inspector {

void Tally::add_root(Session& session, const Root& root) {
  constexpr const char* kKinds[] = {"in globals",        "on stacks",     "in registers",
                                    "in thread storage", "retain counts", "associations",
                                    "for finalizers"};
  const std::string name =
      root.kind == RootKind::kGlobal ? variables_.find(session, root).name.name : "";
  add(name.empty() ? kKinds[static_cast<std::size_t>(root.kind)] : "in global " + name);
}

void Tally::write(TextWriter& text, std::size_t indent) const {
  constexpr std::size_t kMostKinds = 5;
  std::vector<std::pair<std::string, std::uint64_t>> kinds(counts_.begin(), counts_.end());
  std::stable_sort(kinds.begin(), kinds.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  if (kinds.size() > kMostKinds) {
    auto& [name, count] = kinds[kMostKinds - 1];
    name = "others";
    for (std::size_t i = kMostKinds; i < kinds.size(); ++i) count += kinds[i].second;
    kinds.resize(kMostKinds);
  }
  Table table{{{"", Align::kRight}, {}}};
  for (const auto& [name, count] : kinds) table.add({format_count(count), name});
  text.table(table, indent);
}

}  // namespace inspector
