#include "debugger/render/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace inspector {
namespace {

using Kind = Value::Kind;

std::string integer_text(const Value& value) { return fmt::format("{:.0f}", value.number); }

// A float has fewer digits that mean anything.
std::string real_text(const Value& value) {
  const auto narrow = static_cast<float>(value.number);
  return value.type == "float" ? fmt::format("{}", narrow)
                               : fmt::format("{}", static_cast<double>(value.number));
}

bool is_entry(const Value& whole, const Value& part) {
  return whole.kind == Kind::kMap && part.parts.size() == 2;
}

std::uint64_t left_out(const Value& value) {
  return value.size > value.parts.size() ? value.size - value.parts.size() : 0;
}

bool has_followed_pointer(const Value& value) {
  return (value.kind == Kind::kPointer && !value.parts.empty()) ||
         std::ranges::any_of(value.parts, has_followed_pointer);
}

Text pointer_text(const Value& value, const PointeeLabels& labels) {
  if (value.number == 0) return "null";
  const auto found = labels.find(value.block);
  if (found == labels.end()) return address_text(value.address());
  const std::uint64_t inside = value.address() - found->second.address;
  return text_of(found->second) + (inside != 0 ? fmt::format(" +{}", inside) : "");
}

Text parts_text(const Value& value, const PointeeLabels& labels) {
  Text text;
  for (const Value& part : value.parts) {
    if (!text.empty()) text += ", ";
    if (value.kind == Kind::kStruct) text += Text(part.name, Style::kName) + " = ";
    text += is_entry(value, part)
                ? text_of(part.parts[0], labels) + ": " + text_of(part.parts[1], labels)
                : text_of(part, labels);
  }
  if (left_out(value) != 0) {
    text += {fmt::format("{}... {} more", text.empty() ? "" : ", ", format_count(left_out(value))),
             Style::kFaint};
  }
  return value.kind == Kind::kList ? "[" + text + "]" : "{" + text + "}";
}

void write_part(TextWriter& text, const Text& name, const Value& value, const PointeeLabels& labels,
                std::size_t indent) {
  constexpr std::size_t kWidth = 100;
  const Text line = name + " = " + text_of(value, labels);
  if (value.parts.empty() || (indent + line.width() <= kWidth && !has_followed_pointer(value))) {
    return text.line(line, indent);
  }
  if (value.kind == Kind::kPointer) {
    const Value& target = value.parts[0];
    if (target.parts.empty()) return text.line(line + " -> " + text_of(target, labels), indent);
    text.line(line, indent);
    return write_parts(text, target, labels, indent + 2);
  }
  const std::string size = value.kind == Kind::kStruct ? "" : " of " + format_count(value.size);
  text.line(name + " = " + Text(value.type, Style::kType) + size, indent);
  write_parts(text, value, labels, indent + 2);
}

}  // namespace

Text text_of(const Value& value, const PointeeLabels& labels) {
  switch (value.kind) {
    case Kind::kUnknown:
      return value.text.starts_with("0x") ? Text(value.text)
                                          : Text("<" + value.text + ">", Style::kFaint);
    case Kind::kAbsent:
      return {"<no such field>", Style::kFaint};
    case Kind::kNothing:
      return "none";
    case Kind::kReal:
      return real_text(value);
    case Kind::kTruth:
      return value.number != 0 ? "true" : "false";
    case Kind::kInteger:
    case Kind::kEnumerator:
      return value.text.empty() ? integer_text(value) : value.text;
    case Kind::kText:
      return fmt::format(
          "{:?}{}", value.text,
          value.size > value.text.size() ? "... of " + format_bytes(value.size) : "");
    case Kind::kPointer:
      return pointer_text(value, labels);
    default:
      return parts_text(value, labels);
  }
}

void write_parts(TextWriter& text, const Value& value, const PointeeLabels& labels,
                 std::size_t indent) {
  if (value.kind < Kind::kStruct) return text.line(text_of(value, labels), indent);
  for (const Value& part : value.parts) {
    if (is_entry(value, part)) {
      write_part(text, "[" + text_of(part.parts[0], labels) + "]", part.parts[1], labels, indent);
    } else if (value.kind == Kind::kStruct) {
      write_part(text, {part.name, Style::kName}, part, labels, indent);
    } else {
      write_part(text, fmt::format("[{}]", &part - value.parts.data()), part, labels, indent);
    }
  }
  text.omitted(left_out(value), value.kind == Kind::kStruct ? "word" : "element", "--limit",
               indent);
}

void write_plain(JsonWriter& json, const Value& value) {
  const auto write_part_of = [&](const Value& part) {
    if (!is_entry(value, part)) return write_plain(json, part);
    json.array(part.parts, [&](const Value& half) { write_plain(json, half); });
  };
  const bool is_number =
      value.kind == Kind::kInteger || (value.kind == Kind::kEnumerator && value.text.empty());
  if (is_number && value.number < 0) {
    json.value(static_cast<std::int64_t>(value.number));
  } else if (is_number) {
    json.value(static_cast<std::uint64_t>(value.number));
  } else if (value.kind == Kind::kReal && std::isfinite(static_cast<double>(value.number))) {
    json.value(static_cast<double>(value.number));
  } else if (value.kind == Kind::kReal) {
    json.value(real_text(value));
  } else if (value.kind == Kind::kTruth) {
    json.value(value.number != 0);
  } else if (value.kind == Kind::kEnumerator || value.kind == Kind::kText) {
    json.value(value.text);
  } else if (value.kind == Kind::kPointer && value.number != 0) {
    json.value(hex(value.address()));
  } else if (value.kind == Kind::kStruct) {
    json.object([&] {
      for (const Value& part : value.parts) write_plain(json.key(part.name), part);
    });
  } else if (value.kind > Kind::kStruct) {
    json.array(value.parts, write_part_of);
  } else {
    json.value(nullptr);
  }
}

void write_typed(JsonWriter& json, const Value& value, const PointeeLabels& labels) {
  constexpr const char* kKinds[] = {"unknown", "absent", "nothing", "integer", "real", "bool",
                                    "enum",    "text",   "pointer", "struct",  "list", "map"};
  json.object([&] {
    json.name("name", value.name).name("type", value.type);
    json.field("kind", kKinds[static_cast<std::size_t>(value.kind)]);
    if (value.kind == Kind::kUnknown) json.field("doubt", value.text);
    if (value.kind < Kind::kStruct) write_plain(json.key("value"), value);
    if (value.kind == Kind::kText || value.kind > Kind::kStruct) json.field("size", value.size);
    if (labels.contains(value.block)) json.field("block", labels.at(value.block));
    if (value.kind < Kind::kStruct && value.parts.empty()) return;
    json.array("parts", value.parts, [&](const Value& part) { write_typed(json, part, labels); });
  });
}

}  // namespace inspector
