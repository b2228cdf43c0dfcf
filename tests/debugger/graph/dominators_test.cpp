// Dominators, holdings and retained sizes, against what removing blocks would free.
#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "debugger/graph/dominators.h"
#include "debugger/graph/holdings.h"
#include "debugger/graph/retained_by_group.h"
#include "tests/debugger/graph/random_heaps.h"

namespace inspector {
namespace {

// The blocks that would be freed if `gone` were.
std::set<BlockId> freed_with(const FakeHeap& heap, BlockId gone) {
  std::vector<BlockId> starts = rooted_blocks(heap);
  const std::vector<int> before = lengths_from(heap, starts);
  std::erase(starts, gone);
  const auto after = lengths_from(heap, starts, [&](const auto& slot) { return slot.to == gone; });
  std::set<BlockId> freed;
  for (BlockId block = 0; block < heap.block_count(); ++block) {
    if (before[block] != kFar && after[block] == kFar) freed.insert(block);
  }
  return freed;
}

std::uint64_t bytes_of(const FakeHeap& heap, const std::set<BlockId>& blocks) {
  std::uint64_t bytes = 0;
  for (const BlockId block : blocks) bytes += heap.block(block).size;
  return bytes;
}

TEST(Dominators, RetainedSizesAreWhatRemovingTheBlockFrees) {
  for_random_heaps(400, 120, [](const FakeHeap& heap, const Graph& graph) {
    const Dominators dominators(graph, quiet);
    for (BlockId block = 0; block < heap.block_count(); ++block) {
      const std::set<BlockId> freed = freed_with(heap, block);
      ASSERT_EQ(dominators.retained(block).blocks, freed.size()) << "block " << block;
      ASSERT_EQ(dominators.retained(block).bytes, bytes_of(heap, freed));
      if (const BlockId above = dominators.dominator(block); above != kNoBlock) {
        const std::set<BlockId> freed_above = freed_with(heap, above);
        EXPECT_TRUE(freed_above.contains(block) && freed_above.size() > freed.size());
      }
    }
  });
}

void expect_right_retained_sizes(const FakeHeap& heap, const Graph& graph,
                                 std::size_t group_count) {
  std::vector<std::uint32_t> groups(group_count);
  std::iota(groups.rbegin(), groups.rend(), 0);
  std::vector<std::uint32_t> group_of;
  for (BlockId block = 0; block < heap.block_count(); ++block) {
    group_of.push_back(block % 11 == 0 ? kInNoGroup : block % (groups.size() + 1));
  }
  const std::vector<Retained> retained =
      retained_by_group(graph, Reachability(graph, quiet), group_of, groups, quiet);
  const std::vector<int> with = lengths_from(heap, rooted_blocks(heap));
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const auto is_member = [&](BlockId block) { return group_of[block] == groups[i]; };
    std::vector<BlockId> starts = rooted_blocks(heap);
    std::erase_if(starts, is_member);
    const std::vector<int> without =
        lengths_from(heap, starts, [&](const Reference& slot) { return is_member(slot.to); });
    Retained freed;
    for (BlockId block = 0; block < heap.block_count(); ++block) {
      if (with[block] != kFar && without[block] == kFar) freed += {heap.block(block).size, 1};
    }
    EXPECT_EQ(retained[i].bytes, freed.bytes) << "group " << groups[i] << " of " << group_count;
    EXPECT_EQ(retained[i].blocks, freed.blocks);
  }
}

// In these heaps some groups have few suspects, and others need a search.
TEST(RetainedByGroup, IsWhatNoRootReachesWithoutTheGroup) {
  for_random_heaps(200, 150, [](const FakeHeap& heap, const Graph& graph) {
    expect_right_retained_sizes(heap, graph, heap.block_count() % 2 == 0 ? 3 : 70);
  });
}

// Along a list every group needs a search. The counts lie on either side of what each mask holds.
TEST(RetainedByGroup, IsRightWhenEveryGroupMayRetainMuch) {
  std::mt19937 random(1);
  FakeHeap heap;
  constexpr BlockId kBlocks = 900;
  for (BlockId i = 0; i < kBlocks; ++i) heap.add("", 16 * (1 + random() % 9));
  for (BlockId from = 0; from + 1 < kBlocks; ++from) {
    heap.link(from, from + 1);
    if (random() % 8 == 0) heap.link(from, std::min<BlockId>(from + random() % 4, kBlocks - 1));
  }
  heap.add_global("g", 0);
  for (const std::size_t group_count : {15, 16, 63, 64, 200}) {
    heap.parallel = group_count % 2 == 0;
    expect_right_retained_sizes(heap, Graph(heap, quiet), group_count);
  }
}

// Walks of these go deep, so that the ways up from a referrer cross many batches.
TEST(Dominators, AreRightInLongListsWithShortCuts) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    FakeHeap heap;
    const BlockId blocks = 200 + random() % 300;
    for (BlockId i = 0; i < blocks; ++i) heap.add();
    const BlockId reach = 2 << seed % 8;
    for (BlockId from = 0; from < blocks; ++from) {
      if (random() % 3 == 0) heap.link(from, (from + blocks - random() % reach) % blocks);
      if (random() % (1 + reach / 2) == 0) heap.link(from, (from + random() % reach) % blocks);
      if (from != 0)
        heap.link(from - 1 - (random() % 8 == 0 ? random() % std::min(from, reach) : 0), from);
    }
    heap.add_global("g", 0);
    const Dominators dominators(Graph(heap, quiet), quiet);
    for (BlockId block = 0; block < blocks; ++block) {
      ASSERT_EQ(dominators.retained(block).blocks, freed_with(heap, block).size())
          << "seed " << seed << ", block " << block;
    }
  }
}

TEST(Dominators, AreTheSameWhenTheCallerWorksMeanwhile) {
  for (const bool parallel : {false, true}) {
    FakeHeap heap = random_heap(7, 50'000);
    heap.add_global("g", 0);
    heap.parallel = parallel;
    const Graph graph(heap, quiet);
    std::vector<std::thread::id> workers;
    const Dominators beside(graph, quiet, [&] { workers.push_back(std::this_thread::get_id()); });
    EXPECT_EQ(workers, std::vector{std::this_thread::get_id()});
    const Dominators alone(graph, quiet);
    for (BlockId block = 0; block < heap.block_count(); ++block) {
      ASSERT_EQ(beside.dominator(block), alone.dominator(block));
      ASSERT_EQ(beside.retained(block).bytes, alone.retained(block).bytes);
    }
  }
}

TEST(Holdings, ABlockBelongsToTheOnlyVariableThatReachesIt) {
  for_random_heaps(400, 40, [](const FakeHeap& heap, const Graph& graph) {
    std::vector<OwnerId> owners;
    std::vector<RootRank> ranks;
    std::vector<std::set<OwnerId>> lasting(heap.block_count());
    std::vector<std::set<OwnerId>> transient(heap.block_count());
    for (const Root& root : heap.all_roots) {
      const bool is_stack = root.kind == RootKind::kStack;
      ranks.push_back(is_stack ? RootRank::kVariable : RootRank::kLasting);
      owners.push_back(OwnerId(owners.size() % 2 + (is_stack ? 2 : 0)));
      const std::vector<int> lengths = lengths_from(heap, {root.block});
      for (BlockId block = 0; block < heap.block_count(); ++block) {
        if (lengths[block] != kFar) (is_stack ? transient : lasting)[block].insert(owners.back());
      }
    }
    const Dominators dominators(graph, quiet, {}, ranks);
    const Holdings holdings = find_holdings(graph, dominators, owners, quiet);
    for (const BlockId block : dominators.order()) {
      const auto& expected = lasting[block].empty() ? transient[block] : lasting[block];
      EXPECT_EQ(holdings.all[holdings.at_position[dominators.position(block)]].owner,
                expected.size() == 1 ? *expected.begin() : kSeveralOwners);
    }
  });
}

// Each rank's blocks have the dominators that they would have if the heap held no others.
TEST(Dominators, WithRanksABlockIsJudgedByTheFirstRankThatReachesIt) {
  for_random_heaps(600, 40, [](const FakeHeap& heap, const Graph& graph) {
    std::vector<RootRank> ranks;
    for (const Root& root : heap.all_roots)
      ranks.push_back(RootRank((root.block + ranks.size()) % std::size(kRootRanks)));
    const Dominators ranked(graph, quiet, {}, ranks);
    std::set<BlockId> taken;
    for (const RootRank rank : kRootRanks) {
      FakeHeap alone = heap;
      alone.all_roots.clear();
      for (std::size_t i = 0; i < ranks.size(); ++i) {
        if (ranked.ranks()[i] != rank) continue;
        EXPECT_EQ(ranks[i], rank);
        alone.all_roots.push_back(heap.all_roots[i]);
      }
      for (FakeHeap::Entry& entry : alone.entries) {
        std::erase_if(entry.references,
                      [&](const Reference& slot) { return taken.contains(slot.to); });
      }
      const Dominators expected(Graph(alone, quiet), quiet);
      for (const BlockId block : expected.order()) {
        EXPECT_TRUE(taken.insert(block).second);
        EXPECT_EQ(ranked.dominator(block), expected.dominator(block));
        EXPECT_EQ(ranked.retained(block).bytes, expected.retained(block).bytes);
      }
      if (rank < RootRank::kUnnamed) continue;
      for (const Root& root : alone.all_roots) {
        const std::vector<int> lengths = lengths_from(alone, {root.block});
        for (const Root& other : alone.all_roots) {
          EXPECT_TRUE(&other == &root || lengths[other.block] == kFar);
        }
      }
    }
    EXPECT_EQ(taken.size(), Dominators(graph, quiet).order().size());
  });
}

// Blocks that hang from the end of a long list, and from an index too, are the worst case for
// walking up the tree one dominator at a time.
TEST(Dominators, AreFoundBehindALongListWithAnIndex) {
  constexpr BlockId kLength = 300'000;
  FakeHeap heap;
  for (BlockId i = 0; i < 2 * kLength + 1; ++i) heap.add();
  const BlockId index = 2 * kLength;
  const auto link = [&](BlockId from, BlockId to) {
    heap.entries[from].references.push_back({from, to});
  };
  for (BlockId i = 0; i < kLength; ++i) {
    if (i + 1 < kLength) link(i, i + 1);
    link(kLength - 1, kLength + i);
    link(index, kLength + i);
  }
  heap.add_global("index", index);
  heap.add_global("list", 0);
  const Dominators dominators(Graph(heap, quiet), quiet);
  EXPECT_EQ(dominators.retained(0).blocks, kLength);
  EXPECT_EQ(dominators.dominator(kLength), kNoBlock);
}

}  // namespace
}  // namespace inspector
