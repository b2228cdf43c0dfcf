// The analyses, asked about made-up heaps whose right answers are known by construction.
#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "debugger/analysis/block_search.h"
#include "debugger/analysis/growth.h"
#include "debugger/analysis/merged_paths.h"
#include "debugger/analysis/namer.h"
#include "debugger/analysis/overview.h"
#include "debugger/analysis/roots.h"
#include "debugger/analysis/selector.h"
#include "debugger/analysis/top_holders.h"
#include "tests/debugger/fakes/fake_heap.h"

namespace inspector {
namespace {

using testing::ElementsAre;
using testing::Pair;

class Analysis : public testing::Test {
 protected:
  // The first call opens the session, so the heap must be complete by then.
  Session& session() {
    if (!session_) session_ = std::make_unique<Session>(heap, heap->names());
    return *session_;
  }
  View& view() { return session().view(); }

  BlockId add_to(BlockId owner, const std::string& field, const std::string& type,
                 std::uint64_t size = 32) {
    const BlockId block = heap->add(type, size);
    heap->link(owner, block, field);
    return block;
  }

  // A window with two tabs that share a font, and a third tab that is garbage.
  void build_window() {
    window = heap->add("Window");
    heap->add_global("g_window", window);
    left = add_to(window, "left", "Tab");
    font = add_to(left, "font", "Font", 1000);
    heap->link(add_to(window, "right", "Tab"), font, "font");
    heap->link(heap->add("Tab"), font, "font");
  }

  std::shared_ptr<FakeHeap> heap = std::make_shared<FakeHeap>();
  BlockId window = kNoBlock;
  BlockId left = kNoBlock;
  BlockId font = kNoBlock;

 private:
  std::unique_ptr<Session> session_;
};

TEST_F(Analysis, AViewLeavesOutWhatItIgnoresAndOtherViewsKeepIt) {
  build_window();
  View less(session(), {"Tab.font", "g_nothing"});
  EXPECT_FALSE(less.reachability().reachable(font));
  EXPECT_EQ(less.retained(window).bytes, 96U);
  EXPECT_THAT(less.unmatched(), ElementsAre("g_nothing"));
  EXPECT_EQ(view().retained(window).bytes, 1096U);
}

TEST_F(Analysis, ATypeRetainsWhatItsBlocksShareInTablesRulesAndReportsAlike) {
  build_window();
  EXPECT_EQ(view().retained(left).bytes, 32U);

  TypeRows rows(view().heap(), view().names());
  const FlatArray<GroupId> group_of = rows.of_all(view().progress());
  const Totals tabs =
      add_up_heap(view(), group_of, {.order = TotalsOrder::kRetainedBytes}).largest.at(1);
  EXPECT_EQ(rows[tabs.group].type, "Tab");
  EXPECT_EQ(tabs.live.count, 2U);
  EXPECT_EQ(tabs.unreachable.count, 1U);
  EXPECT_EQ(tabs.retained->bytes, 1064U);
  EXPECT_EQ(tabs.retained->blocks, 3U);

  Lexicon lexicon;
  Selector selector(session(), lexicon);
  heap->vocabulary.types = heap->types;
  EXPECT_EQ(retained_by(selector.choose({.type = "Tab"}, {}, false, {}), false).bytes, 1064U);
  EXPECT_EQ(take_overview(view()).types.at(1).retained.bytes, 1064U);
}

TEST_F(Analysis, BlocksOfOtherZonesAreInNoGroup) {
  build_window();
  heap->all_zones.push_back({"other"});
  heap->entries[left].block.zone = 1;
  const std::vector<GroupId> group_of(heap->block_count());
  const HeapTotals totals =
      add_up_heap(view(), group_of, {.zone = 1, .wants_retained_bytes = true});
  EXPECT_EQ(totals.all.live.count, 1U);
  EXPECT_EQ(totals.largest.at(0).retained->bytes, 32U);
  EXPECT_EQ(take_census(view(), "other").total.bytes, 32U);
}

TEST_F(Analysis, GrowthIsFoundByTypeAndByHoldingPath) {
  build_window();
  const Census before = take_census(view());
  const BlockId added = add_to(left, "icon", "Image", 64);
  Session later(heap, heap->names());
  const Growth growth = compare(before, take_census(later.view()));
  EXPECT_EQ(growth.total.bytes(), 64);
  ASSERT_EQ(growth.paths.size(), 1U);
  EXPECT_EQ(growth.paths[0].label, "g_window > Window.left > Tab.icon > Image");
  EXPECT_EQ(growth.paths[0].example, added);
  EXPECT_EQ(growth.types.at(0).label, "Image");
}

TEST_F(Analysis, ASearchCountsEveryBlockAndKeepsTheFirstFew) {
  build_window();
  const auto is_small = [](BlockId, const Block& block) { return block.size == 32; };
  const FoundBlocks found = find_blocks(view(), is_small, BlockOrder::kRetainedBytes, 2);
  EXPECT_EQ(found.amount.count, 4U);
  EXPECT_THAT(found.first, ElementsAre(window, left));
}

TEST_F(Analysis, ReferencesPastTheLimitAreTalliedAndACutSparesGarbage) {
  build_window();
  Namer namer(session());
  const References found =
      find_references(view(), namer, font, {.limit = 1, .wants_remarks = true});
  EXPECT_EQ(found.count, 3U);
  EXPECT_EQ(found.slots.at(0).holder->id, left);
  EXPECT_THAT(found.rest, ElementsAre(Pair("in Tab .font", 2U)));
  const References cut = find_slots_to_clear(view(), namer, font, 10);
  ASSERT_EQ(cut.count, 1U);
  EXPECT_EQ(cut.slots.at(0).root->variable(), "g_window");
}

// A reader learns of some missing memory only when it scans the blocks.
TEST_F(Analysis, ABlindSpotThatTheScanFindsCountsInTheFirstAnswer) {
  struct TornHeap : FakeHeap {
    mutable std::vector<std::string> found;
    void scan(BlockId first, std::span<std::uint32_t> counts,
              FlatArray<BlockId>& targets) const override {
      found = {"a page is missing"};
      FakeHeap::scan(first, counts, targets);
    }
    std::vector<std::string> blind_spots() const override { return found; }
  };
  heap = std::make_shared<TornHeap>();
  heap->add("Node");
  EXPECT_STREQ(view().certainty().status(false), "unknown");
}

// The ranks that a root can have without malloc memory, best first.
constexpr RootRank kRanks[] = {RootRank::kLasting, RootRank::kVariable, RootRank::kUnnamed,
                               RootRank::kDoubtful};

// One block has a root of each rank from the parameter on. The worse a root is, the nearer it is.
class BestRoot : public Analysis, public testing::WithParamInterface<RootRank> {
 protected:
  void SetUp() override {
    target = heap->add("Buffer", 4096);
    BlockId held = target;
    for (int rank = 3; rank >= 0 && kRanks[rank] >= GetParam(); --rank) {
      const BlockId holder = heap->add("Holder" + std::to_string(rank));
      heap->link(holder, held, "next");
      held = holder;
      const bool is_global = rank == 0 || rank == 3;
      const char* const names[] = {"g_buffer", "buffer", "", "g_jump"};
      RootName& name =
          heap->add_root(is_global ? RootKind::kGlobal : RootKind::kStack, held, names[rank]);
      if (rank == 3) name.member = {.field = "saved[4]", .doubt = "is a long, not a pointer"};
    }
  }

  BlockId target = kNoBlock;
};

TEST_P(BestRoot, IsTheOneThatEveryAnalysisBlames) {
  const Root& best = heap->all_roots.back();
  EXPECT_EQ(view().rank_of(best), GetParam());
  const RootsOfBlock roots = find_roots_of(view(), target, {.max_paths = 1});
  EXPECT_EQ(roots.paths.at(0).root->slot, best.slot);
  EXPECT_EQ(roots.only_doubtful, GetParam() == RootRank::kDoubtful);

  const TopHolders top = find_top_holders(view(), {}, 5, {});
  ASSERT_EQ(top.count, 1U);
  EXPECT_EQ(top.largest[0].path.root->slot, best.slot);

  const std::vector<Branch> branches = PathMerger(view()).merge({&target, 1});
  EXPECT_EQ(branches.at(branches[0].children.at(0)).root->slot, best.slot);

  BlockGroups groups(session());
  const std::string name = groups.name(groups.of_root(best));
  EXPECT_THAT(take_census(view()).paths.at(0).label, testing::StartsWith(name + " > "));
  const std::vector<RetentionNode> tree = retention_tree(view());
  EXPECT_EQ(tree.at(1).label, name);
  EXPECT_EQ(tree[1].retained_bytes, tree[0].retained_bytes);
}

INSTANTIATE_TEST_SUITE_P(, BestRoot, testing::ValuesIn(kRanks),
                         [](const auto& test) { return std::to_string(test.index); });

TEST_F(Analysis, ASureRootIsFoundBehindHundredsOfDoubtfulOnes) {
  const BlockId block = heap->add("Buffer");
  for (int i = 0; i < 300; ++i) heap->add_global("g_hashes", block).member.doubt = "is a long";
  heap->add_root(RootKind::kStack, block, "buffer");
  EXPECT_EQ(find_roots_of(view(), block, {.max_paths = 1}).paths.at(0).root->variable(), "buffer");
}

TEST_F(Analysis, TheRankedDominatorsAreFoundOncePerView) {
  struct : Progress {
    int steps = 0;
    void show(std::string_view phase, double) override { steps += phase == "finding dominators"; }
  } progress;
  build_window();
  session().report_progress_to(&progress);
  const std::uint64_t bytes = find_top_holders(view(), {}, 5, {}).largest.at(0).retained.bytes;
  EXPECT_GT(std::exchange(progress.steps, 0), 0);
  EXPECT_EQ(find_top_holders(view(), {}, 5, {}).largest.at(0).contents.at(0).type.type, "Font");
  EXPECT_EQ(retention_tree(view())[0].retained_bytes, bytes);
  EXPECT_EQ(progress.steps, 0);
  session().report_progress_to(nullptr);
}

}  // namespace
}  // namespace inspector
