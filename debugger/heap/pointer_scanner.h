// Finds the pointers into a range of addresses, including the two kinds that no collector sees:
// those that do not lie on a word boundary, and those with a tag in their top bits.
#pragma once

#include <cstdint>
#include <vector>

#include "debugger/heap/memory_cache.h"

namespace inspector {

struct ScannedPointer {
  Address slot = 0;
  std::uint64_t stored = 0;  // With its tag. A misaligned pointer is found only if it has none.
  // For a misaligned pointer, the two aligned words that it overlaps.
  std::uint64_t first_word = 0;
  std::uint64_t second_word = 0;
};

class PointerScanner {
 public:
  enum class Wanted : std::uint8_t { kAll, kOnlyHidden };

  PointerScanner(const Target& target, AddressRange pointees)
      : memory_(target), pointees_(pointees) {}

  // The result is valid until the next call.
  const std::vector<ScannedPointer>& scan(AddressRange range, Wanted wanted) {
    next_slot_ = 0;
    return scan_on(range, wanted);
  }
  // Also finds a pointer that starts in the range of the call before, if this range follows that.
  const std::vector<ScannedPointer>& scan_on(AddressRange range, Wanted wanted);

 private:
  void add_misaligned(Address second_slot, std::uint64_t first, std::uint64_t second);

  MemoryCache memory_;
  const AddressRange pointees_;
  Address next_slot_ = 0;
  std::uint64_t last_word_ = 0;
  std::vector<ScannedPointer> found_;
};

}  // namespace inspector
