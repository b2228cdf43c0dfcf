// Reads the small objects of a runtime. A runtime follows words that only may be pointers, so what
// cannot be read is zero or empty here. The target still records memory that ought to be there.
#pragma once

#include <string>

#include "debugger/heap/heap.h"
#include "debugger/heap/memory_cache.h"

namespace inspector {

class ObjectReader {
 public:
  // No name is longer than this, and a caption is cut to the second length.
  static constexpr std::uint64_t kLongestName = 1024;
  static constexpr std::uint64_t kLongestCaption = 40;

  ObjectReader(const Target& target, const Heap& heap)
      : target_(target), heap_(heap), memory_(target, kTargetPageBytes) {}

  std::uint64_t word(Address address) { return read<std::uint64_t>(address); }
  std::uint32_t half(Address address) { return read<std::uint32_t>(address); }
  std::uint8_t byte(Address address) { return read<std::uint8_t>(address); }

  bool is_mapped(Address address) const { return region_containing(target_, address) != nullptr; }
  // The block that starts at an address; empty if none does.
  AddressRange block_at(Address address) const;

  std::string bytes(Address address, std::uint64_t count);
  std::string c_string(Address address);
  // Text of code points that take one byte each, or four. The result is in UTF-8.
  std::string code_points(Address address, std::uint64_t count, bool is_wide);

 private:
  template <typename T>
  T read(Address address) {
    return address < kTargetPageBytes ? 0 : memory_.value<T>(address).value_or(0);
  }

  const Target& target_;
  const Heap& heap_;
  MemoryCache memory_;
};

// A string's caption: the start of its text in quotes, with "..." if its `length` is more.
std::string quoted_start(const std::string& start, std::uint64_t length);

}  // namespace inspector
