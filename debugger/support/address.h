// Addresses in the inspected program. They are never dereferenced here.
#pragma once

#include <cstdint>
#include <string>

namespace inspector {

using Address = std::uint64_t;
inline constexpr std::uint64_t kWordBytes = 8;

struct AddressRange {
  Address begin = 0;
  Address end = 0;  // Exclusive.

  std::uint64_t size() const { return end - begin; }
  bool empty() const { return end <= begin; }
  bool contains(Address address) const { return address >= begin && address < end; }
};

// "0x7f3a100024c0"
std::string hex(Address address);

}  // namespace inspector
