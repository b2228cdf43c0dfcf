#include "debugger/render/json_writer.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "debugger/support/address.h"

namespace inspector {

JsonWriter& JsonWriter::token(std::string_view text) {
  if (needs_comma_) out_ += ", ";
  out_ += text;
  needs_comma_ = true;
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  value(name);
  out_ += ": ";
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (!std::all_of(text.begin(), text.end(), is_plain)) {
    return token(nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                           nlohmann::json::error_handler_t::replace));
  }
  token("\"");
  out_ += text;
  out_ += '"';
  return *this;
}

JsonWriter& JsonWriter::value(double number) { return token(nlohmann::json(number).dump()); }

JsonWriter& JsonWriter::address(std::string_view name, std::optional<std::uint64_t> address) {
  return address ? field(name, hex(*address)) : field(name, nullptr);
}

JsonWriter& JsonWriter::open(char bracket) {
  token({&bracket, 1});
  needs_comma_ = false;
  return *this;
}

JsonWriter& JsonWriter::close(char bracket) {
  out_ += bracket;
  needs_comma_ = true;
  return *this;
}

}  // namespace inspector
