// Hides the cache misses of a breadth-first search over compressed rows.
#pragma once

#include "debugger/graph/adjacency.h"

namespace inspector {

// The rows of the blocks that wait in a queue are fetched in two steps, ahead of their turn.
template <typename Entry>
[[gnu::always_inline]] inline void prefetch_rows(const FlatArray<EdgeIndex>& starts,
                                                 const FlatArray<Entry>& rows,
                                                 std::span<const BlockId> queue, std::size_t head) {
  constexpr std::size_t kAhead = 16;
  if (head + 2 * kAhead >= queue.size()) return;
  __builtin_prefetch(&starts[queue[head + 2 * kAhead]]);
  __builtin_prefetch(rows.data() + starts[queue[head + kAhead]]);
}

}  // namespace inspector
