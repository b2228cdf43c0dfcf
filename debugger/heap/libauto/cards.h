// The card map, and the pointers that it exists to remember.
#pragma once

#include <vector>

#include "debugger/heap/libauto/libauto_heap.h"

namespace inspector::auto_heap {

class CardMap {
 public:
  // Throws Error if the map cannot be read.
  explicit CardMap(const Collector& collector);

  // A format::Card for each card of the pages in use.
  std::span<const std::uint8_t> cards() const { return {cards_.data(), cards_.size()}; }
  std::uint64_t index_of(Address address) const { return (address - base_) / format::kCardBytes; }
  AddressRange range_of(std::uint64_t index) const {
    return {base_ + index * format::kCardBytes, base_ + (index + 1) * format::kCardBytes};
  }
  // For an address in a span.
  std::uint8_t at(Address address) const { return cards_[index_of(address)]; }

 private:
  Address base_;
  FlatArray<std::uint8_t> cards_;
};

// Whether a zone's cards are, at this stop, meant to cover all of its old-to-young pointers.
bool cards_are_in_force(const ZoneTables& zone);

// The blocks that lie wholly or partly in a range.
std::vector<BlockId> blocks_in(const BlockTable& blocks, AddressRange range);

// The slots in a range by which old blocks refer to young or local ones.
std::vector<Reference> old_to_young_pointers(const LibautoHeap& heap, AddressRange range);

}  // namespace inspector::auto_heap
