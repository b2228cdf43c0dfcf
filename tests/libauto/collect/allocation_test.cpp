// What an allocation may do besides taking a cell: switch zones, collect, and sweep.
#include <vector>

#include "tests/libauto/collect/stepped_zone.h"

namespace libauto {
namespace {

using Allocating = SteppedZone;

TEST_F(Allocating, ByTurnsInTwoZonesGivesEachItsOwnBlocks) {
  program.run([&] {
    auto_zone_t* other = auto_zone_create("other");
    for (int round = 0; round < 100; ++round) {
      for (auto_zone_t* each : {handle, handle, other, other}) {
        ASSERT_EQ(auto_zone_from_pointer(auto_zone_allocate_object(each, 16, 0, 0, 1)), each);
      }
    }
  });
}

TEST_F(Allocating, AfterLeavingAZoneDoesNotUseTheRunsThatAnotherThreadNowHas) {
  auto_type_t type{"any"};
  const auto expect_own_block = [&] {
    void* block = auto_zone_allocate_typed(handle, 16, 16, AUTO_MEMORY_SCANNED, &type);
    EXPECT_EQ(find_block(zone, address_of(block)).span().owner, address_of(this_thread));
  };
  program.run([&] {
    expect_own_block();
    expect_own_block();
    auto_zone_unregister_thread(handle);
  });
  Worker other;
  other.run(expect_own_block);
  program.run(expect_own_block);
}

[[gnu::noinline]] void litter_dead_stack(uintptr_t hidden) {
  void* volatile words[1024];
  for (void* volatile& word : words) word = unhide(hidden);
}

TEST_F(Allocating, CollectsWithoutScanningWhatFinishedCallsLeftBelowItsCaller) {
  uintptr_t hidden = 0;
  program.run([&] { hidden = hide(auto_zone_allocate_object(handle, 1000, 0, 0, 1)); });
  program.run([&] {
    while (zone.local_collections == 0) {
      litter_dead_stack(hidden);
      // The entry point's own frame is scanned.
      []() __attribute__((noinline)) {
        volatile uintptr_t words[24];
        for (volatile uintptr_t& word : words) word = 0;
      }
      ();
      make();
    }
  });
  EXPECT_FALSE(is_alive(unhide(hidden)));
}

TEST_F(Allocating, SweepsOnlyABoundedPartOfALargeHeap) {
  constexpr std::size_t kSpans = 3000;
  program.run([&] {
    for (std::size_t count = 0; count < kSpans; ++count) {
      auto_zone_malloc(handle, kSmallestSpanBytes);
    }
  });
  ASSERT_TRUE(zone.cycle.mark(Collection::kFull, true));
  zone.cycle.finish();
  program.run([&] { EXPECT_NE(make(), nullptr); });
  std::size_t unswept = 0;
  for_each_span(zone.number,
                [&](PageNumber span) { unswept += span_record(span).swept_epoch != zone.epoch; });
  EXPECT_GT(unswept, kSpans / 2);
  EXPECT_LT(unswept, kSpans);
}

TEST_F(Allocating, AfterTooManyDirtyCardsWaitsForAFullCollection) {
  zone.policy.minimum_heap_bytes = 256 * kMiB;
  zone.policy.report(4 * kMiB);
  EXPECT_EQ(zone.policy.due(), Collection::kNone);
  zone.policy.report_cards(10'000);
  EXPECT_EQ(zone.policy.due(), Collection::kGenerational);
  zone.policy.report_cards(10'000);
  EXPECT_EQ(zone.policy.due(), Collection::kNone);
  zone.policy.report(256 * kMiB);
  EXPECT_EQ(zone.policy.due(), Collection::kFull);
}

}  // namespace
}  // namespace libauto
