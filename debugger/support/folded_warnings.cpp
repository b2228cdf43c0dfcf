#include "debugger/support/folded_warnings.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/support/word_lists.h"

namespace inspector {

void FoldedWarnings::add(const std::string& file, const std::string& complaint) {
  auto kind = std::ranges::find(kinds_, complaint, &Kind::complaint);
  if (kind == kinds_.end()) kind = kinds_.insert(kind, {complaint, {}});
  if (std::ranges::find(kind->files, file) == kind->files.end()) {
    kind->files.push_back(file);
  }
}

std::vector<std::string> FoldedWarnings::lines() const {
  std::vector<std::string> lines;
  for (const auto& [complaint, files] : kinds_) {
    std::string& line = lines.emplace_back(fmt::format("{} {}", files.front(), complaint));
    if (files.size() == 1) continue;
    line += ". The same goes for " +
            list_in_words({files.begin() + 1, files.end()}, kMostFilesInWarning - 1);
  }
  return lines;
}

}  // namespace inspector
