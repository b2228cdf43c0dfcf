#include "debugger/symbols/template_constants.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <optional>

namespace inspector {
namespace {

// The functions called take_... remove what they read from the start of `text`.

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<std::int64_t> take_number(std::string_view& text, int base) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc()) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

// What stands between a character constant's quotes.
std::optional<std::int64_t> take_character(std::string_view& text) {
  const bool is_escaped = take_prefix(text, "\\");
  if (text.empty()) return std::nullopt;
  const auto letter = static_cast<unsigned char>(text.front());
  if (is_escaped && std::isdigit(letter) != 0) return take_number(text, 8);
  text.remove_prefix(1);
  if (!is_escaped) return letter;
  if (letter == 'x' || letter == 'u' || letter == 'U') return take_number(text, 16);
  const std::size_t control = std::string_view("abtnvfr").find(static_cast<char>(letter));
  return control != std::string_view::npos ? static_cast<std::int64_t>('\a' + control) : letter;
}

// The integer type of a cast at the start of `text`; empty if there is none, as for an enum's.
std::string_view take_integer_cast(std::string_view& text) {
  constexpr std::array<std::string_view, 17> kTypes = {
      "char",         "signed char", "unsigned char", "short",     "unsigned short",     "int",
      "unsigned int", "long",        "unsigned long", "long long", "unsigned long long", "wchar_t",
      "char8_t",      "char16_t",    "char32_t",      "__int128",  "unsigned __int128"};
  const std::size_t close = text.starts_with('(') ? text.find(')') : std::string_view::npos;
  if (close == std::string_view::npos) return {};
  const std::string_view type = text.substr(1, close - 1);
  if (std::ranges::find(kTypes, type) == kTypes.end()) return {};
  text.remove_prefix(close + 1);
  return type;
}

std::string spell_char(std::int64_t value) {
  const auto letter = static_cast<char>(value);
  const bool is_plain = letter > ' ' && letter <= '~' &&
                        std::string_view("<>(),:'\\").find(letter) == std::string_view::npos;
  return is_plain ? std::string{'\'', letter, '\''}
                  : std::to_string(static_cast<std::int8_t>(value));
}

// The normal spelling of the constant at the start of `text`. If there is none, or it is normal
// already, what remains of `text` is of no use.
std::optional<std::string> take_constant(std::string_view& text) {
  if (take_prefix(text, "(& ")) {  // GCC's spelling of "&g".
    const std::string_view variable = text.substr(0, text.find(')'));
    text.remove_prefix(std::min(text.size(), variable.size() + 1));
    return '&' + std::string(variable);
  }
  std::string_view type = take_integer_cast(text);
  if (!type.empty() && text.find_first_of("-0123456789") == 0) {
    // Digits of any length are left for the caller to copy.
    if (type != "char") return "";
    const auto value = take_number(text, 10);
    return value ? std::optional(spell_char(*value)) : std::nullopt;
  }
  for (const std::string_view prefix : {"u8", "u", "U", "L"}) {
    if (type.empty() && take_prefix(text, prefix)) type = "wchar_t";
  }
  const auto value = take_prefix(text, "'") ? take_character(text) : std::nullopt;
  if (!value || !take_prefix(text, "'")) return std::nullopt;
  if (type.empty() || type == "char") return spell_char(*value);
  return std::to_string(type == "signed char" ? static_cast<std::int8_t>(*value) : *value);
}

std::optional<std::uint8_t> byte_of(std::string_view constant) {
  if (constant.size() == 3 && constant.starts_with('\'')) return constant[1];
  const auto number = take_number(constant, 10);
  if (!number || !constant.empty() || *number < INT8_MIN || *number > UINT8_MAX) return {};
  return static_cast<std::uint8_t>(*number);
}

}  // namespace

std::string with_normal_constants(std::string_view type_name) {
  std::string normal;
  bool starts_argument = false;
  while (!type_name.empty()) {
    std::string_view rest = type_name;
    if (const auto constant = starts_argument ? take_constant(rest) : std::nullopt) {
      normal += *constant;
      type_name = rest;
      starts_argument = false;
      continue;
    }
    const char mark = type_name.front();
    starts_argument = mark == '<' || mark == ',' || (starts_argument && mark == ' ');
    normal += mark;
    type_name.remove_prefix(1);
  }
  return normal;
}

bool is_same_byte(std::string_view one, std::string_view other) {
  const auto byte = byte_of(one);
  return byte && byte == byte_of(other);
}

}  // namespace inspector
