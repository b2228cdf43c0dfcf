// JSON, written as it goes, on one line and in ASCII. Bytes that are not UTF-8 become U+FFFD.
//
//   json.array("blocks", blocks, [&](const Block& block) {
//     json.object([&] { json.address("address", block.address).field("size", block.size); });
//   });
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inspector {

// For a number in which 0 means none, which JSON has as null.
template <std::integral T>
std::optional<T> unless_zero(T number) {
  return number > 0 ? std::optional(number) : std::nullopt;
}

class JsonWriter {
 public:
  JsonWriter& key(std::string_view name);

  JsonWriter& value(std::string_view text);
  JsonWriter& value(const std::string& text) { return value(std::string_view(text)); }
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  JsonWriter& value(bool truth) { return token(truth ? "true" : "false"); }
  JsonWriter& value(std::nullptr_t) { return token("null"); }
  JsonWriter& value(double number);
  template <std::integral T>
  JsonWriter& value(T number) {
    return token(std::to_string(number));
  }
  // An object, for whatever can write its own fields.
  template <typename T>
  auto value(const T& item) -> decltype(item.write_fields(*this), *this) {
    return object([&] { item.write_fields(*this); });
  }
  // The same for what an analysis returns, which is plain data and has a write_fields_of().
  template <typename T>
  auto value(const T& item) -> decltype(write_fields_of(*this, item), *this) {
    return object([&] { write_fields_of(*this, item); });
  }
  template <typename T>
  JsonWriter& value(const std::optional<T>& maybe) {
    return maybe ? value(*maybe) : value(nullptr);
  }
  template <typename T>
  JsonWriter& value(const std::vector<T>& items) {
    return array(items, [this](const T& item) { value(item); });
  }

  template <typename T>
  JsonWriter& field(std::string_view name, const T& item) {
    return key(name).value(item);
  }
  // A hex string, or null.
  JsonWriter& address(std::string_view name, std::optional<std::uint64_t> address);
  // A name that may not be known: null if it is empty.
  JsonWriter& name(std::string_view name, std::string_view text) {
    return text.empty() ? field(name, nullptr) : field(name, text);
  }

  template <typename Body>
  JsonWriter& object(Body&& write_fields) {
    open('{');
    write_fields();
    return close('}');
  }
  template <typename Body>
  JsonWriter& object(std::string_view name, Body&& write_fields) {
    return key(name).object(write_fields);
  }
  template <typename Body>
  JsonWriter& object_or_null(std::string_view name, bool is_present, Body&& write_fields) {
    return is_present ? object(name, write_fields) : field(name, nullptr);
  }
  template <typename Items, typename Body>
  JsonWriter& array(const Items& items, Body&& write_item) {
    open('[');
    for (const auto& item : items) write_item(item);
    return close(']');
  }
  template <typename Items, typename Body>
  JsonWriter& array(std::string_view name, const Items& items, Body&& write_item) {
    return key(name).array(items, write_item);
  }
  // An array with an object for each item.
  template <typename Items, typename Body>
  JsonWriter& objects(std::string_view name, const Items& items, Body&& write_fields) {
    return array(name, items, [&](const auto& item) { object([&] { write_fields(item); }); });
  }

  // For nesting that a loop decides: '{' and '}', or '[' and ']'.
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);

  const std::string& str() const { return out_; }

 private:
  JsonWriter& token(std::string_view text);

  std::string out_;
  bool needs_comma_ = false;
};

}  // namespace inspector
