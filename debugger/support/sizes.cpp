#include "debugger/support/sizes.h"

#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

namespace inspector {
namespace {

std::optional<double> bytes_in(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const std::size_t prefix = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = unit.substr(1);
  if (prefix == std::string_view::npos) return std::nullopt;
  if (!rest.empty() && rest != "ib" && rest != "b") return std::nullopt;
  return std::pow(rest == "b" ? 1000 : 1024, prefix + 1);
}

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  double amount = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), amount, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;
  std::string unit;
  for (const unsigned char letter : text.substr(end - text.data())) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(letter));
  }
  const std::optional<double> bytes = bytes_in(unit);
  if (!bytes || !(amount >= 0 && amount * *bytes < 0x1p63)) return std::nullopt;
  // A plain count of bytes may have no fraction, since some people write a thousand as "1.000".
  if (*bytes == 1 && text.find('.') != std::string_view::npos) return std::nullopt;
  return static_cast<std::uint64_t>(std::llround(amount * *bytes));
}

}  // namespace inspector
