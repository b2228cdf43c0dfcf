// A candidate is close if it only adds a namespace, or if a few edits lead to it.
#include "debugger/support/spelling.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace inspector {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (lower(letter) == lower(b[i - 1]) ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view word, std::span<const std::string> candidates) {
  // The time to compare two words grows with the square of their length.
  constexpr std::size_t kLongestWord = 1000;
  if (word.size() > kLongestWord) return "";
  const std::string as_member = "::" + std::string(word);
  const std::size_t reach = std::min<std::size_t>(3, word.size() / 3);
  const std::string* best = nullptr;
  std::size_t best_distance = reach + 1;
  for (const std::string& candidate : candidates) {
    std::size_t distance = reach + 1;
    if (candidate.ends_with(as_member)) {
      distance = 0;
    } else if (candidate.size() + reach >= word.size() && word.size() + reach >= candidate.size()) {
      distance = edit_distance(word, candidate);
    }
    if (distance < best_distance) {
      best = &candidate;
      best_distance = distance;
    }
  }
  return best != nullptr ? "; did you mean '" + *best + "'?" : "";
}

}  // namespace inspector
