// What a collector remembers about the end of a block.
#pragma once

#include <optional>
#include <vector>

#include "debugger/heap/heap.h"

namespace inspector {

enum class EndKind : std::uint8_t { kFull, kGenerational, kLocal, kExplicitFree };

struct Ending {
  EndKind kind = EndKind::kFull;
  std::uint64_t collection = 0;  // Its number among the zone's collections of that kind, from 1.
  std::uint64_t thread = 0;      // OS id; 0 for a collection of the whole heap.
  std::vector<Address> stack;    // Of an explicit free, if that was logged.
};

// A cell in the quarantine.
struct FreedBlock {
  AddressRange extent;
  std::uint32_t zone = 0;
  std::optional<RegisteredType> type;
  Address first_word = 0;  // As it was before the poison.
  std::vector<Address> allocation_stack;
  std::optional<Ending> ending;  // Missing if a stop caught the collector moving its records.
};

// Where a debugger can see that a block has died, with no help from its collector: when the word at
// `counter` has just changed, the block is dead unless the byte at `mark` has the bits of `mask`.
struct MarkPlace {
  Address counter = 0;
  Address mark = 0;
  std::uint8_t mask = 0;
};

}  // namespace inspector
