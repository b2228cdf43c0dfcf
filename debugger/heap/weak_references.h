// The weak references that a block's slots make, for every reader that has a table of weak slots.
#pragma once

#include <algorithm>
#include <span>

#include "debugger/heap/heap.h"

namespace inspector {

// `slots` are in address order. `blocks` is the reader's table, which finds a block by address.
template <typename BlockTable, typename List>
void add_weak_references(std::span<const WeakSlot> slots, const BlockTable& blocks, BlockId from,
                         AddressRange extent, List& references) {
  auto weak = std::ranges::lower_bound(slots, extent.begin, {}, &WeakSlot::slot);
  for (; weak != slots.end() && weak->slot < extent.end; ++weak) {
    const BlockId to = blocks.find(weak->value);
    if (to == kNoBlock) continue;
    references.push_back({from, to, weak->slot - extent.begin, weak->value, ReferenceKind::kWeak});
  }
}

}  // namespace inspector
