// Where assertions are on, breaking each kind of precondition ends the process and names it.
#include "libauto/collect/barrier.h"
#include "libauto/heap/cards.h"
#include "tests/libauto/collect/stepped_zone.h"

namespace libauto {
namespace {

class PreconditionsDeathTest : public SteppedZone {
 protected:
  PreconditionsDeathTest() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST_F(PreconditionsDeathTest, ABarrierOutsideABusySection) {
  const auto share = [&] { expose(mutator_for(zone), find_block(zone, address_of(make()))); };
  EXPECT_DEATH(share(), "barrier.cpp:[0-9]+: expose: assertion failed: may_use_state_of");
}

TEST_F(PreconditionsDeathTest, AnotherThreadsSpansOutsideAPause) {
  Mutator* other = nullptr;
  program.run([&] { other = find_mutator(zone); });
  const auto retire_other = [&] {
    const Busy busy(current_thread(), format::kUpdatingTables);
    retire(*other);
  };
  EXPECT_DEATH(retire_other(), "retire: assertion failed: may_use_state_of");
}

TEST_F(PreconditionsDeathTest, WaitingForAPausesLockInABusySection) {
  const auto wait = [] {
    const Busy busy(current_thread(), format::kUpdatingTables);
    const Lock lock(thread_registry);
  };
  EXPECT_DEATH(wait(), "Lock: assertion failed: !is_busy");
}

TEST_F(PreconditionsDeathTest, ATableWithoutItsMonitor) {
  EXPECT_DEATH(program.run([&] { zone.references.roots.find(0); }), "failed: guard_.admits_caller");
}

TEST_F(PreconditionsDeathTest, ATableOnAThreadThatPausesDoNotStop) {
  const auto look_up = [&] {
    const DataLock lock(zone.references.monitor);
    zone.references.roots.find(0);
  };
  program.run(look_up);
  EXPECT_DEATH(look_up(), "failed: guard_.admits_caller");
}

TEST_F(PreconditionsDeathTest, CleaningCardsOutsideAPause) {
  EXPECT_DEATH(clean_dirty_cards(zone.number, [](Range) {}), "failed: has_stopped_world");
}

TEST_F(PreconditionsDeathTest, MarkingOutsideACollection) {
  EXPECT_DEATH(zone.cycle.mark_some(1), "assertion failed: .*current_phase");
}

TEST_F(PreconditionsDeathTest, ACycleBeforeTheLastOneHasFinished) {
  zone.control.batch_invalidate = [](auto, auto, auto, auto) {};
  program.run([&] { auto_zone_share(handle, make(AUTO_OBJECT_SCANNED)); });
  ASSERT_TRUE(zone.cycle.mark(Collection::kFull, true));
  EXPECT_DEATH(zone.cycle.mark(Collection::kFull, true), "set_phase: assertion failed: may_follow");
}

}  // namespace
}  // namespace libauto
