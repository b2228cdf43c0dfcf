// Tells an object behind an allocator's header from a member in the middle of a larger struct.
// Debugging allocators, GC_DEBUG and many a program's own wrapper put such a header in each block.
#pragma once

#include <cstdint>
#include <map>
#include <tuple>

#include "debugger/heap/heap.h"
#include "debugger/symbols/types.h"

namespace inspector {

inline constexpr std::uint64_t kLargestHeaderBytes = 128;

class Headers {
 public:
  Headers(Types& types, const Heap& heap);

  // Whether one `type` at `offset` is what a block was allocated for: it takes up the rest of the
  // block, and no struct that would fit has one there.
  bool is_object(const Type& type, std::uint64_t offset, std::uint64_t block_bytes);
  // Whether `whole` has a `part` at `offset`, as a base, member or element at any depth.
  bool has_part(const Type& whole, const Type& part, std::uint64_t offset, int depth = 0);

 private:
  using StructsBySize = std::multimap<std::uint64_t, Die>;

  const StructsBySize& structs_by_size(DebugInfo& source);

  Types& types_;
  std::uint64_t most_spare_bytes_;  // After an object, beyond the rounding of its size.
  std::map<const DebugInfo*, StructsBySize> structs_;
  std::map<std::tuple<std::uint32_t, std::uint64_t, std::uint64_t>, bool> answers_;
};

}  // namespace inspector
