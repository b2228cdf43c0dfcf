// How a Vocabulary lists a typedef, so that a snapshot can find its struct too. The entry is a copy
// of the struct's, with "typedef " and the typedef's qualified name in place of the short name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "debugger/naming/names.h"

namespace inspector {

inline constexpr std::string_view kTypedefMark = "typedef ";

inline TypeName typedef_entry(const std::string& qualified_name, TypeName meant) {
  meant.name = std::string(kTypedefMark) + qualified_name;
  return meant;
}

// Nothing if the entry is an ordinary type's.
inline std::optional<std::string_view> typedef_name_in(const TypeName& entry) {
  if (!entry.name.starts_with(kTypedefMark)) return std::nullopt;
  return std::string_view(entry.name).substr(kTypedefMark.size());
}

}  // namespace inspector
