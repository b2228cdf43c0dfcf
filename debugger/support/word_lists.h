// Lists of names inside a sentence.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace inspector {

// Warnings of one kind about many files fold into one line, which names this many.
inline constexpr std::size_t kMostFilesInWarning = 3;

// "a", "a and b", "a, b and c". A list of more than `most` ends in "and 7 more".
std::string list_in_words(const std::vector<std::string>& words, std::size_t most = SIZE_MAX);

}  // namespace inspector
