// Looks for pointers where the collector does not: they are how a block that the program still
// uses comes to be freed.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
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
  // The collector does look in these two places, so only a disguised pointer is missed there.
  kScannedBlock,
  kScannedThread,
};

enum class Disguise : std::uint8_t { kNone, kTag, kMisalignment };

struct UnscannedPointer {
  UnscannedPlace place = UnscannedPlace::kMalloc;
  Address slot = 0;   // 0 for a register.
  Address value = 0;  // Without its tag.
  BlockId to = kNoBlock;
  BlockId holder = kNoBlock;       // For a slot in the heap.
  std::uint64_t thread = 0;        // OS id, for a stack or a register.
  std::string_view register_name;  // Lives as long as the target.
  std::uint64_t tag = 0;           // The top bits of the stored word, in their place.
  bool may_be_freed = false;       // It may be in a freed chunk, because malloc could not be read.

  Disguise disguise() const {
    if (tag != 0) return Disguise::kTag;
    return slot % kWordBytes != 0 ? Disguise::kMisalignment : Disguise::kNone;
  }
};

struct UnscannedPointers {
  FlatArray<UnscannedPointer> pointers;
  std::string malloc_shortfall;  // See MallocHeap.
};

// Pointers to any of `garbage`, from reachable blocks and from the program's other memory. Weak
// slots, the dead parts of stacks and freed malloc chunks hold nothing, and are left out. A slot
// outside the heap and the stacks comes back as kMalloc: only its name can tell more.
UnscannedPointers find_unscanned_pointers(View& view, std::span<const BlockId> garbage);
// The same for cells that are freed or about to be, but also where the collector does look. They
// are in order. The pointers have no `to`.
UnscannedPointers find_pointers_into(View& view, std::span<const AddressRange> cells,
                                     std::optional<std::uint32_t> zone);

}  // namespace inspector
