// Options from the environment. A value that cannot be read is logged, and the default stands.
#pragma once

#include <cstdint>

namespace libauto {

// True for an empty value, yes, true, on or 1. False for no, false, off or 0.
bool flag_from_environment(const char* name, bool otherwise = false);
// A whole number, which may end in K, M or G.
std::uint64_t number_from_environment(const char* name, std::uint64_t otherwise);
// A number, or a flag, which counts as 1 or 0. 0 if unset.
std::uint64_t level_from_environment(const char* name);
// Null if unset or empty, or if the program runs with raised privileges.
const char* text_from_environment(const char* name);

}  // namespace libauto
