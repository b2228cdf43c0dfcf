// Sizes as people write them in the environment, for the collector and the Boehm drop-in.
#pragma once

#include <strings.h>

#include <charconv>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>

namespace libauto {

// A whole number, which may end in K, M or G of either case. Empty for all else, and on overflow.
inline std::optional<std::uint64_t> parse_size(const char* text) {
  std::uint64_t number = 0;
  const auto [suffix, error] = std::from_chars(text, text + std::strlen(text), number);
  int shift = 0;
  for (const char* unit : {"", "K", "M", "G"}) {
    if (error == std::errc{} && strcasecmp(suffix, unit) == 0 &&
        number << shift >> shift == number) {
      return number << shift;
    }
    shift += 10;
  }
  return std::nullopt;
}

}  // namespace libauto
