#include "debugger/support/folded_warnings.h"

#include <fmt/core.h>

#include <algorithm>

namespace inspector {

void FoldedWarnings::add(const std::string& file, const std::string& complaint) {
  auto kind = std::find_if(kinds_.begin(), kinds_.end(),
                           [&](const Kind& each) { return each.complaint == complaint; });
  if (kind == kinds_.end()) kind = kinds_.insert(kind, {complaint, {}});
  if (std::find(kind->files.begin(), kind->files.end(), file) == kind->files.end()) {
    kind->files.push_back(file);
  }
}

std::vector<std::string> FoldedWarnings::lines() const {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> lines;
  for (const auto& [complaint, files] : kinds_) {
    std::string& line = lines.emplace_back(fmt::format("{} {}", files.front(), complaint));
    for (std::size_t index = 1; index < std::min(files.size(), kMostNamed); ++index) {
      line += index == 1 ? ". The same goes for " : index + 1 == files.size() ? " and " : ", ";
      line += files[index];
    }
    if (files.size() > kMostNamed) line += fmt::format(" and {} more", files.size() - kMostNamed);
  }
  return lines;
}

}  // namespace inspector
