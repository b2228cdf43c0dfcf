// Seeded random heaps, and the slow, obvious search that the real ones are checked against.
#pragma once

#include <gtest/gtest.h>

#include <deque>
#include <functional>
#include <random>
#include <vector>

#include "debugger/graph/graph.h"
#include "tests/debugger/fakes/fake_heap.h"

namespace inspector {

inline constexpr int kFar = 1 << 30;
inline Progress quiet;

// Cycles, self references, repeated slots, weak slots, garbage, and blocks with several roots.
inline FakeHeap random_heap(unsigned seed, BlockId most_blocks, unsigned most_roots = 5) {
  std::mt19937 random(seed);
  FakeHeap heap;
  const BlockId blocks = 1 + random() % most_blocks;
  for (BlockId i = 0; i < blocks; ++i) heap.add("", 16 * (1 + random() % 9));
  for (auto left = random() % (3 * blocks); left > 0; --left) {
    const BlockId from = random() % blocks;
    const BlockId to = (random() % 2 == 0 ? from + random() % 3 : random()) % blocks;
    heap.link(from, to, "", random() % 10 == 0 ? ReferenceKind::kWeak : ReferenceKind::kExact);
  }
  for (auto left = random() % (most_roots + 1); left > 0; --left) {
    heap.add_root(random() % 3 == 0 ? RootKind::kStack : RootKind::kGlobal, random() % blocks);
  }
  return heap;
}

template <typename Check>
void for_random_heaps(unsigned count, BlockId most_blocks, Check check) {
  for (unsigned seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const FakeHeap heap = random_heap(seed, most_blocks);
    check(heap, Graph(heap, quiet));
  }
}

inline std::vector<BlockId> rooted_blocks(const FakeHeap& heap) {
  std::vector<BlockId> blocks;
  for (const Root& root : heap.all_roots) blocks.push_back(root.block);
  return blocks;
}

// For each block, how many blocks are on the shortest way to it, or kFar.
inline std::vector<int> lengths_from(const FakeHeap& heap, const std::vector<BlockId>& starts,
                                     const std::function<bool(const Reference&)>& is_cleared = {}) {
  std::vector<int> lengths(heap.block_count(), kFar);
  std::deque<BlockId> queue(starts.begin(), starts.end());
  for (const BlockId start : starts) lengths[start] = 1;
  for (; !queue.empty(); queue.pop_front()) {
    for (const Reference& slot : heap.entries[queue.front()].references) {
      if (slot.kind == ReferenceKind::kWeak || (is_cleared && is_cleared(slot))) continue;
      if (lengths[slot.to] != kFar) continue;
      lengths[slot.to] = lengths[slot.from] + 1;
      queue.push_back(slot.to);
    }
  }
  return lengths;
}

}  // namespace inspector
