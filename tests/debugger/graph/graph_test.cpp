// The index and its roots, and every search of it on very long chains.
#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "debugger/graph/cut.h"
#include "debugger/graph/dominators.h"
#include "debugger/graph/finalization_cycles.h"
#include "debugger/graph/holdings.h"
#include "debugger/graph/paths.h"
#include "tests/debugger/fakes/chain_heap.h"
#include "tests/debugger/graph/random_heaps.h"
#include "tests/programs/small_stack.h"

namespace inspector {
namespace {

// Plays the collector's part: each round runs the finalizers whose blocks nothing else leads to.
std::vector<int> kept_after_finalizing(const FakeHeap& heap) {
  for (std::vector<OrderedFinalizer> waiting = heap.ordered;;) {
    std::vector<BlockId> starts = rooted_blocks(heap);
    for (const auto& [block, ignores_self] : waiting) {
      for (const Reference& slot : heap.entries[block].references) {
        if (slot.kind == ReferenceKind::kWeak || (ignores_self && slot.to == block)) continue;
        starts.push_back(slot.to);
      }
    }
    std::vector<int> lengths = lengths_from(heap, starts);
    const auto runs = [&](const OrderedFinalizer& one) { return lengths[one.block] == kFar; };
    if (std::erase_if(waiting, runs) == 0) return lengths;
  }
}

TEST(FinalizationCycles, KeepExactlyWhatTheCollectorNeverFrees) {
  std::size_t cycles = 0;
  for (unsigned seed = 0; seed < 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    FakeHeap heap = random_heap(seed, 30, 2);
    std::mt19937 random(seed);
    for (BlockId block = 0; block < heap.block_count(); ++block) {
      if (random() % 3 == 0) heap.ordered.push_back({block, random() % 2 == 0});
    }
    const Graph graph(heap, quiet);
    const Reachability reachability(graph, quiet);
    const std::vector<int> kept = kept_after_finalizing(heap);
    for (BlockId block = 0; block < heap.block_count(); ++block) {
      EXPECT_EQ(reachability.reachable(block), kept[block] != kFar) << "block " << block;
    }
    const std::vector<int> held = lengths_from(heap, rooted_blocks(heap));
    for (const Root& root : graph.roots()) {
      if (!is_finalization_cycle(root)) continue;
      ++cycles;
      EXPECT_EQ(held[root.block], kFar) << "a cycle that another root holds needs none of its own";
    }
  }
  EXPECT_GT(cycles, 100U);
}

TEST(Graph, IndexHasEveryStrongSlotBothWaysWithAndWithoutThreads) {
  constexpr BlockId kBlocks = 600'000;  // More than one round of scanning, and many buckets.
  std::mt19937 random(1);
  FakeHeap heap;
  for (BlockId i = 0; i < kBlocks; ++i) heap.add();
  std::vector<std::vector<BlockId>> referrers(kBlocks);
  for (BlockId from = 0; from < kBlocks; ++from) {
    for (auto left = random() % 3; left > 0; --left) {
      const BlockId to = random() % 4 == 0 ? kBlocks - 1 : random() % kBlocks;
      heap.entries[from].references.push_back({from, to});
      referrers[to].push_back(from);
    }
  }
  for (const bool parallel : {false, true}) {
    heap.parallel = parallel;
    const Graph graph(heap, quiet);
    for (BlockId block = 0; block < kBlocks; ++block) {
      ASSERT_TRUE(std::ranges::equal(graph.forward().of(block), heap.entries[block].references, {},
                                     {}, &Reference::to));
      ASSERT_TRUE(std::ranges::equal(graph.reverse(quiet).of(block), referrers[block]));
    }
    // Ignoring references reads them again, in many batches.
    const auto is_ignored = [](const Reference& slot) { return slot.to % 3 == 0; };
    const Graph fewer = graph.without({.ignores_reference = is_ignored}, quiet);
    for (BlockId block = 0; block < kBlocks; ++block) {
      std::vector<Reference> kept = heap.entries[block].references;
      std::erase_if(kept, is_ignored);
      ASSERT_TRUE(std::ranges::equal(fewer.forward().of(block), kept, {}, {}, &Reference::to));
    }
  }
}

TEST(Graph, StartsNoThreadForAHeapThatForbidsIt) {
  struct ThreadCounter : Progress {
    std::ptrdiff_t most = 0;
    void show(std::string_view, double) override {
      most =
          std::max(most, std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
    }
  } before, during;
  before.step("", 0);
  const ChainHeap heap(1'000'000, false);
  const Graph graph(heap, during);
  const Dominators dominators(graph, during);
  graph.without({.ignores_reference = [](const Reference&) { return true; }}, during);
  EXPECT_EQ(during.most, before.most);
}

TEST(Graph, AnEmptyHeapHasEmptyAnswers) {
  const FakeHeap heap;
  const Graph graph(heap, quiet);
  EXPECT_TRUE(Reachability(graph, quiet).order().empty());
  const Dominators dominators(graph, quiet);
  EXPECT_TRUE(dominators.order().empty());
  EXPECT_TRUE(find_holdings(graph, dominators, {}, quiet).all.empty());
}

TEST(Graph, RefusesReferencesAndRootsOfBlocksThatDoNotExist) {
  FakeHeap heap;
  heap.add();
  heap.entries[0].references.push_back({0, 1});
  EXPECT_THROW(Graph(heap, quiet), Error);
  heap.entries[0].references.clear();
  heap.all_roots.push_back({.block = 1});
  EXPECT_THROW(Graph(heap, quiet), Error);
}

class TenMillionBlocks : public testing::TestWithParam<bool> {};

TEST_P(TenMillionBlocks, AreSearchedOnASmallStack) {
  run_on_small_stack([] {
    constexpr BlockId kLength = 10'000'000;
    constexpr BlockId kLast = kLength - 1;
    const bool is_ring = GetParam();
    const ChainHeap heap(kLength, is_ring);
    const Graph graph(heap, quiet);
    EXPECT_EQ(RootSearch(graph, kLast, quiet).path(0).blocks.size(), kLength);
    EXPECT_EQ(Reachability(graph, quiet).path(kLast).blocks.size(), kLength);
    EXPECT_EQ(shortest_path(graph, 1, 0, quiet).has_value(), is_ring);
    EXPECT_EQ(minimal_cut(graph, kLast, quiet).references.at(0).from, kLast - 1);
    const Dominators dominators(graph, quiet);
    EXPECT_EQ(dominators.retained(1).bytes, kLast * ChainHeap::kBlockBytes);
    EXPECT_EQ(dominators.dominator(kLast), kLast - 1);
  });
}

INSTANTIATE_TEST_SUITE_P(, TenMillionBlocks, testing::Bool(),
                         [](const auto& test) { return test.param ? "InARing" : "InAList"; });

}  // namespace
}  // namespace inspector
