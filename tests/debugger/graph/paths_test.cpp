// The searches for paths, against a slow and obvious one.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <map>
#include <numeric>
#include <random>
#include <set>

#include "debugger/graph/list_checker.h"
#include "debugger/graph/paths.h"
#include "tests/debugger/graph/random_heaps.h"

namespace inspector {
namespace {

void expect_real(const FakeHeap& heap, const Path& path, BlockId target) {
  ASSERT_EQ(path.blocks.back(), target);
  EXPECT_TRUE(!path.root || path.root->block == path.blocks.front());
  for (std::size_t i = 1; i < path.blocks.size(); ++i) {
    const auto& slots = heap.entries[path.blocks[i - 1]].references;
    EXPECT_TRUE(std::any_of(slots.begin(), slots.end(), [&](const Reference& slot) {
      return slot.to == path.blocks[i] && slot.kind != ReferenceKind::kWeak;
    }));
  }
}

TEST(Paths, EachRootHasItsShortestPathAndTheShortestComeFirst) {
  const auto check = [](const FakeHeap& heap, const Graph& graph) {
    for (BlockId target = 0; target < heap.block_count(); target += 1 + heap.block_count() / 40) {
      std::map<Address, int> expected;
      for (const Root& root : heap.all_roots) {
        const int length = lengths_from(heap, {root.block})[target];
        if (length != kFar) expected[root.slot] = length;
      }
      const RootSearch search(graph, target, quiet);
      ASSERT_EQ(search.root_count(), expected.size());
      std::map<Address, int> found;
      for (std::size_t i = 0; i < search.root_count(); ++i) {
        const Path path = search.path(i);
        expect_real(heap, path, target);
        found[path.root->slot] = static_cast<int>(path.blocks.size());
        EXPECT_EQ(search.length(i), path.blocks.size());
        EXPECT_LE(search.length(i == 0 ? 0 : i - 1), search.length(i));
      }
      EXPECT_EQ(found, expected);
    }
  };
  for_random_heaps(300, 40, check);
  for_random_heaps(60, 6000, check);  // Large enough for searches to end from the roots' side.
}

TEST(Paths, HundredsOfRootsAreSettledWithoutSearchingTheWholeHeap) {
  constexpr BlockId kBlocks = 400'000;
  constexpr BlockId kRoots = 200;
  std::mt19937 random(1);
  FakeHeap heap;
  for (BlockId i = 0; i < kBlocks; ++i) heap.add();
  std::vector<std::vector<BlockId>> referrers(kBlocks);
  for (BlockId block = 1; block < kBlocks; ++block) {
    for (const BlockId from : {(block - 1) / 2, BlockId(random() % kBlocks)}) {
      heap.entries[from].references.push_back({from, block});
      referrers[block].push_back(from);
    }
  }
  for (BlockId i = 0; i < kRoots; ++i) heap.add_root(RootKind::kStack, 5 * i);

  std::vector<unsigned> lengths(kBlocks);
  lengths.back() = 1;
  for (std::deque queue{kBlocks - 1}; !queue.empty(); queue.pop_front()) {
    for (const BlockId from : referrers[queue.front()]) {
      if (lengths[from] != 0) continue;
      lengths[from] = lengths[queue.front()] + 1;
      queue.push_back(from);
    }
  }
  const Graph graph(heap, quiet);
  const RootSearch search(graph, kBlocks - 1, quiet);
  ASSERT_EQ(search.root_count(), kRoots);
  for (std::size_t i = 0; i < kRoots; ++i) {
    expect_real(heap, search.path(i), kBlocks - 1);
    EXPECT_EQ(search.path(i).blocks.size(), lengths[search.root(i).block]);
  }
  EXPECT_LT(search.visited().size(), kBlocks / 2);
}

TEST(Paths, EachLinkIsTheStrongSlotWithTheLowestValue) {
  FakeHeap heap;
  for (int i = 0; i < 3; ++i) heap.add();
  heap.link(0, 1, "", ReferenceKind::kWeak);
  for (const BlockId to : {1, 2, 1, 1}) heap.link(0, to);
  heap.entries[0].references[1].value += 8;
  heap.link(1, 2);
  const Graph graph(heap, quiet);
  const auto offsets = [](const Graph& in, const std::vector<BlockId>& path) {
    std::vector<std::uint64_t> found;
    for (const Reference& link : in.links_along(path)) found.push_back(link.offset);
    return found;
  };
  EXPECT_EQ(offsets(graph, {0, 1, 2}), (std::vector<std::uint64_t>{24, 0}));
  const auto is_fourth = [](const Reference& slot) { return slot.offset == 24; };
  EXPECT_EQ(offsets(graph.without({{}, is_fourth}, quiet), {0, 1}).at(0), 32U);
  EXPECT_TRUE(offsets(graph, {2}).empty());
  EXPECT_THROW(offsets(graph, {0, 2, 1}), Error);
}

TEST(Paths, ARunIsAListUnlessItHasTheOddLink) {
  constexpr BlockId kLength = 5000;
  std::vector<BlockId> all(kLength);
  std::iota(all.begin(), all.end(), 0);
  for (const BlockId odd : {0, 1, 2047, 2048, 2049, 4096, 4997}) {
    FakeHeap heap;
    for (BlockId i = 0; i < kLength; ++i) heap.add();
    for (BlockId i = 0; i + 1 < kLength; ++i) heap.link(i, i + 1);
    Reference& link = heap.entries[odd].references[0];
    (odd % 3 == 0   ? link.offset
     : odd % 3 == 1 ? link.value
                    : heap.entries[link.to].block.size) += 8;
    ListChecker lists(heap);
    for (const BlockId first : {odd + 1, odd, odd + 1, 0U}) {
      const Reference& model = heap.entries[first].references[0];
      EXPECT_EQ(lists.is_list(std::span(all).subspan(first), model, quiet), first > odd)
          << "odd link " << odd << ", from " << first;
    }
  }
}

TEST(Paths, ReachabilityAndNearestPathAgreeWithANaiveSearch) {
  for_random_heaps(300, 60, [](const FakeHeap& heap, const Graph& graph) {
    const std::vector<int> lengths = lengths_from(heap, rooted_blocks(heap));
    const Reachability reachability(graph, quiet);
    for (BlockId target = 0; target < heap.block_count(); ++target) {
      const std::optional<Path> nearest = nearest_path(graph, graph.roots(), target, quiet);
      ASSERT_EQ(reachability.reachable(target), lengths[target] != kFar);
      ASSERT_EQ(nearest.has_value(), lengths[target] != kFar);
      if (!nearest) continue;
      for (const Path& path : {*nearest, reachability.path(target)}) {
        expect_real(heap, path, target);
        EXPECT_EQ(std::ssize(path.blocks), lengths[target]);
      }
    }
  });
}

TEST(Paths, WithRanksAPathIsTheShortestFromTheBestRankThatHasOne) {
  for_random_heaps(300, 60, [](const FakeHeap& heap, const Graph& graph) {
    std::vector<RootRank> ranks;
    for (const Root& root : heap.all_roots) {
      ranks.push_back(kRootRanks[(root.block + ranks.size()) % std::size(kRootRanks)]);
    }
    const Reachability ranked(graph, quiet, ranks);
    std::set<BlockId> taken;
    for (const RootRank rank : kRootRanks) {
      std::vector<BlockId> starts;
      for (std::size_t i = 0; i < ranks.size(); ++i) {
        if (ranks[i] == rank) starts.push_back(heap.all_roots[i].block);
      }
      const std::vector<int> lengths = lengths_from(heap, starts);
      for (BlockId block = 0; block < heap.block_count(); ++block) {
        if (lengths[block] == kFar || !taken.insert(block).second) continue;
        const Path path = ranked.path(block);
        expect_real(heap, path, block);
        EXPECT_EQ(std::ssize(path.blocks), lengths[block]);
        EXPECT_EQ(ranks[ranked.root_of(path.blocks[0]) - graph.roots().data()], rank);
      }
    }
    EXPECT_EQ(ranked.order().size(), taken.size());
  });
}

TEST(Paths, BetweenBlocksAndRoundCyclesAreShortest) {
  for_random_heaps(300, 40, [](const FakeHeap& heap, const Graph& graph) {
    const std::span<const BlockId> next = graph.forward().of(0);
    const std::vector<int> lengths = lengths_from(heap, {next.begin(), next.end()});
    for (BlockId to = 0; to < heap.block_count(); ++to) {
      const std::optional<Path> path = shortest_path(graph, 0, to, quiet);
      ASSERT_EQ(path.has_value(), lengths[to] != kFar);
      if (!path) continue;
      expect_real(heap, *path, to);
      EXPECT_EQ(path->blocks.front(), 0U);
      EXPECT_EQ(std::ssize(path->blocks), lengths[to] + 1);
    }
  });
}

TEST(Paths, IgnoredRootsAndSlotsKeepNothingAlive) {
  for_random_heaps(200, 40, [](const FakeHeap& heap, const Graph& graph) {
    const auto is_stack = [](const Root& root) { return root.kind == RootKind::kStack; };
    const auto is_second = [](const Reference& slot) { return slot.offset == 8; };
    std::vector<BlockId> starts;
    for (const Root& root : heap.all_roots) {
      if (!is_stack(root)) starts.push_back(root.block);
    }
    const std::vector<int> lengths = lengths_from(heap, starts, is_second);
    const Graph less = graph.without({{}, is_second}, quiet).without({is_stack, {}}, quiet);
    for (BlockId block = 0; block < heap.block_count(); ++block) {
      const RootSearch search(less, block, quiet);
      EXPECT_EQ(search.root_count() == 0 ? kFar : int(search.length(0)), lengths[block]);
    }
  });
}

}  // namespace
}  // namespace inspector
