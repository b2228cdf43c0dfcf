// Cuts free their block, and are as small as brute force finds them.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>
#include <set>

#include "debugger/graph/cut.h"
#include "tests/debugger/graph/random_heaps.h"

namespace inspector {
namespace {

// A root slot is written as {kNoBlock, its address}.
using Slot = std::pair<BlockId, std::uint64_t>;

bool survives(const FakeHeap& heap, BlockId target, const std::set<Slot>& cleared) {
  std::vector<BlockId> starts;
  for (const Root& root : heap.all_roots) {
    if (!cleared.contains({kNoBlock, root.slot})) starts.push_back(root.block);
  }
  return lengths_from(heap, starts, [&](const Reference& slot) {
           return cleared.contains({slot.from, slot.offset});
         })[target] != kFar;
}

bool can_be_freed_with(const FakeHeap& heap, BlockId target, std::size_t more,
                       std::span<const Slot> choices, std::set<Slot> cleared = {}) {
  if (more == 0) return !survives(heap, target, cleared);
  for (std::size_t i = 0; i < choices.size(); ++i) {
    cleared.insert(choices[i]);
    if (can_be_freed_with(heap, target, more - 1, choices.subspan(i + 1), cleared)) return true;
    cleared.erase(choices[i]);
  }
  return false;
}

TEST(Cut, FreesTheBlockAndNoSmallerSetDoes) {
  std::size_t largest = 0;
  for_random_heaps(400, 9, [&](const FakeHeap& heap, const Graph& graph) {
    std::vector<Slot> all;
    for (const Root& root : heap.all_roots) all.emplace_back(kNoBlock, root.slot);
    for (const auto& entry : heap.entries) {
      for (const Reference& slot : entry.references) all.emplace_back(slot.from, slot.offset);
    }
    for (BlockId target = 0; target < heap.block_count(); ++target) {
      const Cut cut = minimal_cut(graph, target, quiet);
      std::set<Slot> cleared;
      for (const Root& root : cut.roots) cleared.emplace(kNoBlock, root.slot);
      for (const Reference& slot : cut.references) cleared.emplace(slot.from, slot.offset);
      ASSERT_EQ(cleared.size(), cut.size());
      EXPECT_FALSE(survives(heap, target, cleared));
      EXPECT_TRUE(cut.size() == 0 || !can_be_freed_with(heap, target, cut.size() - 1, all));
      largest = std::max(largest, cut.size());
    }
  });
  EXPECT_GE(largest, 4U);
}

// By Menger's theorem a smallest cut has as many slots as there are ways that share none.
std::size_t count_disjoint_ways(const FakeHeap& heap, BlockId target) {
  const BlockId all_roots = heap.block_count();
  std::vector<std::vector<int>> unused(all_roots + 1, std::vector<int>(all_roots + 1));
  for (const Root& root : heap.all_roots) ++unused[all_roots][root.block];
  for (const auto& entry : heap.entries) {
    for (const Reference& slot : entry.references) {
      if (slot.kind != ReferenceKind::kWeak) ++unused[slot.from][slot.to];
    }
  }
  std::set<BlockId> seen;
  const std::function<bool(BlockId)> find_way = [&](BlockId from) {
    if (from == target) return true;
    if (!seen.insert(from).second) return false;
    for (BlockId to = 0; to < all_roots; ++to) {
      if (unused[from][to] == 0 || !find_way(to)) continue;
      --unused[from][to];
      ++unused[to][from];
      return true;
    }
    return false;
  };
  std::size_t ways = 0;
  for (; find_way(all_roots); seen.clear()) ++ways;
  return ways;
}

TEST(Cut, IsAsLargeAsTheNumberOfDisjointWays) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    FakeHeap heap = random_heap(seed, 100, 12);
    std::mt19937 random(seed);
    for (int i = 0; i < 12; ++i) heap.link(random() % heap.block_count(), 0);
    ASSERT_EQ(minimal_cut(Graph(heap, quiet), 0, quiet).size(), count_disjoint_ways(heap, 0))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace inspector
