#include "debugger/commands/common/path_list.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace inspector {

std::size_t paths_that_fit(std::span<const ExplainedPath> paths, std::size_t max_lines) {
  std::size_t count = std::min<std::size_t>(paths.size(), 1);
  for (; count < paths.size(); ++count) {
    TextWriter text;
    write_paths(text, paths.first(count + 1));
    const auto lines = std::count(text.str().begin(), text.str().end(), '\n');
    if (static_cast<std::size_t>(lines) > max_lines) break;
  }
  return count;
}

void write_paths(TextWriter& text, std::span<const ExplainedPath> paths) {
  std::map<BlockId, std::size_t> shown_in;
  for (std::size_t number = 1; number <= paths.size(); ++number) {
    ExplainedPath path = paths[number - 1];
    std::size_t joined = 0;
    // Joining at the last two lines would save nothing.
    for (std::size_t i = 0; i + 2 < path.lines.size() && joined == 0; ++i) {
      const auto [earlier, is_new] = shown_in.try_emplace(path.lines[i].hop.block.id, number);
      if (is_new) continue;
      joined = earlier->second;
      path.lines[i] = {{path.lines[i].hop.block}};
      path.lines[i].note = fmt::format("and on as in {}", joined);
      path.lines.resize(i + 1);
    }
    write_path(text, path, fmt::format("{}. ", number));
  }
}

}  // namespace inspector
