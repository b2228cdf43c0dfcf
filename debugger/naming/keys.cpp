#include "debugger/naming/keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/symbols/debug_info.h"

namespace inspector {
namespace {

constexpr std::uint64_t kLongestText = 48;

// A cut text has dots after its closing quote, so that it cannot be taken for a whole one. Bytes
// outside ASCII are escaped too, because the text need not be UTF-8.
std::string quote(MemoryCache& memory, AddressRange range) {
  if (range.end < range.begin) return {};
  std::string text(std::min(range.size(), kLongestText), '\0');
  if (!memory.read(range.begin, std::as_writable_bytes(std::span(text)))) return {};
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') {
      (quoted += '\\') += letter;
    } else if (letter == '\n') {
      quoted += "\\n";
    } else if (byte < ' ' || byte > '~') {
      quoted += fmt::format("\\x{:02x}", byte);
    } else {
      quoted += letter;
    }
  }
  return quoted + (range.size() > kLongestText ? "\"..." : "\"");
}

std::string write_number(MemoryCache& memory, const Type& type, Address key) {
  std::uint64_t bits = 0;
  if (type.source == nullptr || type.size == 0 || type.size > sizeof bits ||
      !memory.read(key, std::as_writable_bytes(std::span(&bits, 1)).first(type.size))) {
    return {};
  }
  const std::uint64_t unused = 64 - 8 * type.size;
  Die number = type.die;
  if (tag_of(number) == DW_TAG_enumeration_type) {
    for (const Die& enumerator : children_of(number)) {
      const auto value = number_of(enumerator, DW_AT_const_value);
      if (value && *value << unused == bits << unused) return std::string(name_of(enumerator));
    }
    number = referred_to(number, DW_AT_type).value_or(number);
    dwarf_peel_type(&number, &number);
  }
  switch (number_of(number, DW_AT_encoding).value_or(0)) {
    case DW_ATE_boolean:
      return bits != 0 ? "true" : "false";
    case DW_ATE_signed:
    case DW_ATE_signed_char:
      return std::to_string(static_cast<std::int64_t>(bits << unused) >> unused);
    case DW_ATE_unsigned:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
      return std::to_string(bits);
    default:
      return {};
  }
}

}  // namespace

std::string write_key(Types& types, Choices& choices, MemoryCache& memory, const Type& type,
                      Address key) {
  if (type.kind == TypeKind::kScalar) return write_number(memory, type, key);
  if (const auto text = choices.text(type, key)) return quote(memory, *text);
  if (!type.qualified_name.starts_with("std::basic_string_view<char,")) return {};
  const auto data = find_member(types, type, {"_M_str", "__data", "__data_"});
  const auto size = find_member(types, type, {"_M_len", "__size", "__size_"});
  if (!data || !size) return {};
  const auto start = memory.word(key + data->offset);
  const auto bytes = memory.word(key + size->offset);
  return start && bytes ? quote(memory, {*start, *start + *bytes}) : "";
}

}  // namespace inspector
