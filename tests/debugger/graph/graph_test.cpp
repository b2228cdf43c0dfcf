// Every search against a slow, obvious one, on seeded random graphs and on very long chains.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "debugger/graph/cut.h"
#include "debugger/graph/dominators.h"
#include "debugger/graph/finalization_cycles.h"
#include "debugger/graph/holdings.h"
#include "debugger/graph/list_checker.h"
#include "debugger/graph/parallel.h"
#include "debugger/graph/paths.h"
#include "debugger/graph/retained_by_group.h"
#include "tests/debugger/fakes/chain_heap.h"
#include "tests/programs/small_stack.h"

namespace inspector {
namespace {

constexpr int kFar = 1 << 30;
Progress quiet;

// Cycles, self references, repeated slots, weak slots, garbage, and blocks with several roots.
FakeHeap random_heap(unsigned seed, BlockId most_blocks, unsigned most_roots = 5) {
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

std::vector<BlockId> rooted_blocks(const FakeHeap& heap) {
  std::vector<BlockId> blocks;
  for (const Root& root : heap.all_roots) blocks.push_back(root.block);
  return blocks;
}

// For each block, how many blocks are on the shortest way to it, or kFar.
std::vector<int> lengths_from(const FakeHeap& heap, const std::vector<BlockId>& starts,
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

// With more groups than one search has bits for.
TEST(RetainedByGroup, IsWhatNoRootReachesWithoutTheGroup) {
  for_random_heaps(100, 150, [](const FakeHeap& heap, const Graph& graph) {
    std::vector<std::uint32_t> groups(heap.block_count() % 2 == 0 ? 3 : 70);
    std::iota(groups.rbegin(), groups.rend(), 0);
    std::vector<std::uint32_t> group_of;
    for (BlockId block = 0; block < heap.block_count(); ++block) {
      group_of.push_back(block % 11 == 0 ? kInNoGroup : block % (groups.size() + 1));
    }
    const std::vector<Retained> retained = retained_by_group(graph, group_of, groups, quiet);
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
      EXPECT_EQ(retained[i].bytes, freed.bytes) << "group " << groups[i];
      EXPECT_EQ(retained[i].blocks, freed.blocks);
    }
  });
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

TEST(SideBySide, AFailureOnEitherSideOrAnInterruptionEndsBoth) {
  const auto endless = [](Progress& progress) {
    for (;; std::this_thread::yield()) progress.step("going on", 0);
  };
  EXPECT_THROW(run_side_by_side(2, quiet, endless, [] { throw std::range_error("here"); }),
               std::range_error);
  EXPECT_THROW(run_side_by_side(
                   2, quiet, [](Progress&) { throw std::range_error("aside"); }, [] {}),
               std::range_error);
  struct : Progress {
    std::string phase;
    bool interrupted() override { return phase == "going on"; }
    void show(std::string_view shown, double) override { phase = shown; }
  } impatient;
  EXPECT_THROW(run_side_by_side(2, impatient, endless, [] {}), Interrupted);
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
