#include "libauto/heap/quarantine.h"

#include <algorithm>
#include <cstring>

#include "libauto/heap/metadata.h"
#include "libauto/heap/states.h"

namespace libauto {

using format::QuarantineEntry;

QuarantineEntry& Quarantine::entry(std::size_t age_order) const {
  const format::Table& ring = zone_.quarantine;
  return pointer_to<QuarantineEntry>(ring.entries)[(oldest_ + age_order) % ring.count];
}

// The entries keep their places in the first half of the new ring, or move to the second. So an
// inspector that reads the new ring with the old count misses some, but finds none that is wrong.
void Quarantine::grow() {
  const format::Table old = zone_.quarantine;
  const std::size_t capacity = std::max<std::size_t>(2 * old.count, 1024);
  auto* const grown =
      static_cast<QuarantineEntry*>(allocate_metadata(capacity * sizeof(QuarantineEntry)));
  for (std::size_t order = 0; order < count_; ++order) grown[oldest_ + order] = entry(order);
  publish(zone_.quarantine.entries, address_of(grown));
  publish(zone_.quarantine.count, capacity);
  compiler_fence();
  free_metadata(pointer_to(old.entries), old.count * sizeof(QuarantineEntry));
}

void Quarantine::add(const Cell& block, format::Ending ending) {
  if (count_ == zone_.quarantine.count) grow();
  QuarantineEntry& added = entry(count_++);
  added.first_word = read_word(block.address);
  added.ending = ending;
  publish(added.block, block.address);
  publish(*block.state, with_life(peek(*block.state) & ~format::kRetained, format::kQuarantined));
  compiler_fence();
  std::memset(pointer_to(block.address), kPoisonByte, block.bytes);
  bytes_ += block.bytes;
}

Cell Quarantine::take_overdue() {
  if (bytes_ <= zone_.quarantine_bytes) return {};
  const Cell oldest = CellFinder(zone_.number).at(entry(0).block);
  if (bytes_ - oldest.bytes < zone_.quarantine_bytes) return {};
  publish(entry(0).block, 0);
  oldest_ = (oldest_ + 1) % zone_.quarantine.count;
  --count_;
  bytes_ -= oldest.bytes;
  return oldest;
}

}  // namespace libauto
