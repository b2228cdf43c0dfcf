// Reads numbers and enumerators, and finds the characters of strings.
#pragma once

#include <optional>

#include "debugger/naming/choices.h"
#include "debugger/naming/value.h"

namespace inspector {

// Where a bit-field is, counted from the lowest bit of its first byte.
struct Bits {
  std::uint64_t first = 0;
  std::uint64_t count = 0;  // 0 for a field that fills its type.
};

Bits bits_of(const Type& owner, const Field& field);
Value read_scalar(MemoryCache& memory, const Type& type, Address address, Bits bits = {});
// For a std::string or a std::string_view.
std::optional<AddressRange> find_text(Types& types, Choices& choices, MemoryCache& memory,
                                      const Type& type, Address object);

}  // namespace inspector
