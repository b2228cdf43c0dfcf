#include "debugger/naming/keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "debugger/naming/scalars.h"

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

std::string write_number(const Value& value) {
  if (value.kind == Value::Kind::kTruth) return value.number != 0 ? "true" : "false";
  if (value.kind != Value::Kind::kInteger && value.kind != Value::Kind::kEnumerator) return {};
  return value.text.empty() ? fmt::format("{:.0f}", value.number) : value.text;
}

}  // namespace

std::string write_key(Types& types, Choices& choices, MemoryCache& memory, const Type& type,
                      Address key) {
  if (type.kind == TypeKind::kScalar) return write_number(read_scalar(memory, type, key));
  const std::optional<AddressRange> text = find_text(types, choices, memory, type, key);
  return text ? quote(memory, *text) : "";
}

}  // namespace inspector
