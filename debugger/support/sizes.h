// Reads a size in bytes as people write it, for options and rule files alike.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace inspector {

// "4096", "64K", "64 KiB", "1.5 MB", in either case. K and KiB are 1024, as are M and MiB of them,
// and so on to T; kB, MB, GB and TB go by 1000.
std::optional<std::uint64_t> parse_size(std::string_view text);

}  // namespace inspector
