// Why a root slot that lies in a block or in malloc memory is still there.
#pragma once

#include <cstdint>
#include <string_view>

namespace inspector {

enum class OwnerKind : std::uint8_t {
  kVariable,  // A variable, or another root, leads to it.
  kCycle,     // Only what it keeps alive leads to it.
  kGarbage,   // A dead block owns it.
  kLost,      // Nothing points to the malloc memory that it is in.
};

// As in JSON.
constexpr std::string_view owner_kind_name(OwnerKind kind) {
  constexpr std::string_view kNames[] = {"variable", "cycle", "garbage", "lost"};
  return kNames[static_cast<std::size_t>(kind)];
}

}  // namespace inspector
