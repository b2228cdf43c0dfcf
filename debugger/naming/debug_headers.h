// The header that Boehm GC puts before each object of a program that was built with -DGC_DEBUG.
#pragma once

#include <optional>

#include "debugger/heap/memory_cache.h"

namespace inspector {

struct DebugHeader {
  Address file = 0;  // The name of the source file that allocated the object.
  std::int64_t line = 0;
  std::uint64_t object_bytes = 0;
  std::uint64_t check = 0;  // A constant, mixed with the object's address.
};

inline std::optional<DebugHeader> read_debug_header(MemoryCache& memory, AddressRange block) {
  constexpr std::uint64_t kConstant = 0xfedcedcbfedcedcb;
  if (block.size() <= sizeof(DebugHeader)) return std::nullopt;
  const auto header = memory.value<DebugHeader>(block.begin);
  const bool is_header = header &&
                         (header->check ^ kConstant) == block.begin + sizeof(DebugHeader) &&
                         header->object_bytes <= block.size() - sizeof(DebugHeader);
  return is_header ? header : std::nullopt;
}

}  // namespace inspector
