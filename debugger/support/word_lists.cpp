#include "debugger/support/word_lists.h"

#include <algorithm>

namespace inspector {

std::string list_in_words(const std::vector<std::string>& words, std::size_t most) {
  const std::size_t shown = std::min(words.size(), most);
  std::string list;
  for (std::size_t i = 0; i < shown; ++i) {
    if (i != 0) list += i + 1 == words.size() ? " and " : ", ";
    list += words[i];
  }
  if (shown < words.size()) list += " and " + std::to_string(words.size() - shown) + " more";
  return list;
}

}  // namespace inspector
