// Looks for pointers where the collector does not: they are how a block that the program still
// uses comes to be freed.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "debugger/heap/heap.h"

namespace inspector {

class View;

enum class UnscannedPlace : std::uint8_t {
  kUnscannedBlock,
  kSkippedWord,  // Of a block with a layout.
  kOtherZone,
  kGlobal,
  kThreadStorage,
  kUnregisteredThread,  // Its stack or its registers.
  kMalloc,              // Or any other mapping.
};

struct UnscannedPointer {
  UnscannedPlace place = UnscannedPlace::kMalloc;
  Address slot = 0;  // 0 for a register.
  Address value = 0;
  BlockId to = kNoBlock;
  BlockId holder = kNoBlock;  // For the first three places.
  std::uint64_t thread = 0;   // OS id, for a stack or a register.
  std::string_view register_name;
};

// Pointers to any of `garbage`, from reachable blocks and from the program's other memory. Weak
// slots, the dead parts of stacks and freed malloc chunks hold nothing, and are left out. A slot
// outside the heap and the stacks comes back as kMalloc: only its name can tell more.
FlatArray<UnscannedPointer> find_unscanned_pointers(View& view, std::span<const BlockId> garbage);

}  // namespace inspector
