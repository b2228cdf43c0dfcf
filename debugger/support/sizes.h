// Reads a size in bytes as people write it, for options and rule files alike.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace inspector {

// Accepts "4096", "64K", "64 KiB" or "1.5 MB", in upper or lower case. K, M, G, T and KiB, MiB,
// GiB, TiB are powers of 1024. kB, MB, GB and TB are powers of 1000.
std::optional<std::uint64_t> parse_size(std::string_view text);

}  // namespace inspector
