#include "debugger/runtimes/object_reader.h"

#include <algorithm>
#include <filesystem>

namespace inspector {

AddressRange ObjectReader::block_at(Address address) const {
  const BlockId block = heap_.find(address);
  const AddressRange extent = block != kNoBlock ? heap_.extent(block) : AddressRange();
  return extent.begin == address ? extent : AddressRange();
}

std::string ObjectReader::bytes(Address address, std::uint64_t count) {
  std::string text(std::min(count, kLongestName), '\0');
  return memory_.read(address, std::as_writable_bytes(std::span(text))) ? text : "";
}

std::string ObjectReader::c_string(Address address) {
  std::string text;
  for (std::uint8_t letter = byte(address); letter != 0; letter = byte(++address)) {
    if (text.size() == kLongestName) return {};
    text += static_cast<char>(letter);
  }
  return text;
}

std::string ObjectReader::code_points(Address address, std::uint64_t count, bool is_wide) {
  std::u32string text;
  for (std::uint64_t i = 0; i < std::min(count, kLongestName); ++i) {
    const char32_t letter = is_wide ? half(address + 4 * i) : byte(address + i);
    const bool is_character = letter < 0xd800 || (letter > 0xdfff && letter <= 0x10ffff);
    text += is_character ? letter : U'\ufffd';
  }
  // This is the standard library's only conversion to UTF-8 that depends on no locale.
  return std::filesystem::path(text).string();
}

std::string quoted_start(const std::string& start, std::uint64_t length) {
  return '"' + start + (length > ObjectReader::kLongestCaption ? "\"..." : "\"");
}

}  // namespace inspector
