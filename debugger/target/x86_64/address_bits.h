// Which bits of a pointer make up its address.
#pragma once

#include <cstdint>

namespace inspector {

// Linux gives a program no address above these bits unless it asks for one. So some programs keep a
// tag in the rest.
inline constexpr std::uint64_t kAddressBits = (std::uint64_t{1} << 47) - 1;

}  // namespace inspector
