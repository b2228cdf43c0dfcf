// Rare situations in which a collector can lose a block, hang, or grow without bound.
#include <sys/mman.h>
#include <sys/resource.h>

#include <atomic>
#include <cstring>

#include "tests/libauto/collect/stepped_zone.h"

namespace libauto {
namespace {

class CornerCases : public SteppedZone {};

TEST_F(CornerCases, APointerIntoAnotherThreadsLocalBlockLeavesThatBlockAlone) {
  Worker other;
  Node* foreign = nullptr;
  other.run([&] {
    auto_zone_register_thread(handle);
    foreign = make();
  });
  testing::internal::CaptureStderr();
  program.run([&] {
    auto_zone_write_barrier_memmove(handle, &make_retained()->left, &foreign, kWordBytes);
  });
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
  testing::internal::CaptureStderr();
  program.run([&] { store(make_retained()->left, foreign); });
  EXPECT_NE(testing::internal::GetCapturedStderr().find("local to another thread"),
            std::string::npos);
  EXPECT_EQ(life_of_block(foreign), format::kLocal);
}

TEST_F(CornerCases, LargeBlocksFreedDuringACollectionAreUsedAgain) {
  const auto churn = [&] {
    for (int round = 0; round < 100; ++round)
      auto_zone_free(handle, auto_zone_malloc(handle, kMiB));
  };
  auto_collection_parameters(handle)->batch_invalidate = [](auto, auto, auto, auto) {};
  program.run([&] { auto_zone_share(handle, make(AUTO_OBJECT_SCANNED)); });
  begin_marking();
  program.run(churn);
  ASSERT_TRUE(zone.cycle.end_concurrent_marking());
  ASSERT_EQ(zone.current_phase(), format::Phase::kFinalizing);
  program.run(churn);
  EXPECT_LT(zone.span_bytes, 3 * kMiB);
  finish();
  EXPECT_EQ(zone.span_bytes, 0U);
}

TEST_F(CornerCases, ACallbackThatAllocatesIsCollectedFor) {
  constexpr std::size_t kLiveBytes = 48 * kMiB;  // Enough for full collections to be concurrent.
  static std::binary_semaphore done{0};
  program.run([&] { auto_zone_malloc(handle, kLiveBytes); });
  collect(Collection::kFull);
  auto_collector_reenable(handle);
  auto_collection_parameters(handle)->disable_generational = 1;
  const auto allocate_much = [](void* context) {
    for (int round = 0; round < 1000; ++round) {
      auto_zone_allocate_object(static_cast<auto_zone_t*>(context), kMiB, AUTO_UNSCANNED, 0, 0);
    }
    done.release();
  };
  auto_zone_collect_and_notify(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION, allocate_much, handle);
  done.acquire();
  EXPECT_LT(zone.space.peak_span_bytes(), 3 * kLiveBytes);
}

// In checking mode a local collection's pause walks the tables, whatever a cycle is doing.
TEST_F(CornerCases, GarbageIsNotReleasedDuringAnotherThreadsPause) {
  static std::binary_semaphore has_left{0};
  static std::binary_semaphore may_go_on{0};
  zone.control.batch_invalidate = [](auto_zone_t* own, auto, auto, auto) {
    leave_zone(zone_of(own), *this_thread);  // As the collector thread does after its finalizers.
    has_left.release();
    may_go_on.acquire();
  };
  program.run([&] { auto_zone_share(handle, make(AUTO_OBJECT_SCANNED)); });
  ASSERT_TRUE(zone.cycle.mark(Collection::kFull, true));
  std::atomic<bool> has_finished = false;
  Worker collector;
  collector.start([&] {
    zone.cycle.finish();
    has_finished = true;
  });
  has_left.acquire();
  format::Phase phase_in_pause{};
  EXPECT_TRUE(with_world_stopped(zone.thread_mask(), kForever, [&](const WorldStopped&) {
    may_go_on.release();
    while (!has_finished && peek(thread_registry.waiters) == 0) std::this_thread::yield();
    phase_in_pause = zone.current_phase();
  }));
  collector.wait();
  EXPECT_EQ(phase_in_pause, format::Phase::kFinalizing);
  EXPECT_EQ(zone.current_phase(), format::Phase::kIdle);
}

TEST_F(CornerCases, APauseGivesUpWhenNoSignalCanBeQueued) {
  rlimit limit{};
  ASSERT_EQ(getrlimit(RLIMIT_SIGPENDING, &limit), 0);
  const rlimit none{0, limit.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_SIGPENDING, &none), 0);
  testing::internal::CaptureStderr();
  EXPECT_FALSE(zone.cycle.mark(Collection::kFull, true));
  EXPECT_NE(testing::internal::GetCapturedStderr().find("ulimit -i"), std::string::npos);
  ASSERT_EQ(setrlimit(RLIMIT_SIGPENDING, &limit), 0);
  collect(Collection::kFull);
}

TEST_F(CornerCases, PagesThatCouldNotBeGivenBackAreClearedBeforeUse) {
  constexpr std::size_t kBytes = 64 * kKiB;
  program.run([&] {
    void* locked = std::memset(auto_zone_malloc(handle, kBytes), 1, kBytes);
    ASSERT_EQ(mlock(locked, kBytes), 0);
    auto_zone_free(handle, locked);
    auto_zone_compact(handle, 0, nullptr, nullptr);
    auto* next = static_cast<char*>(auto_zone_allocate_object(handle, kBytes, 0, 0, 0));
    ASSERT_EQ(next, locked);
    EXPECT_EQ(std::count(next, next + kBytes, 0), static_cast<long>(kBytes));
  });
}

TEST_F(CornerCases, AnUnbarrieredBlockIsScannedByEveryCollection) {
  static auto_type_t type = {"Frame", nullptr, 0, 0};
  for (const std::size_t bytes : {std::size_t{48}, std::size_t{1000}, 100 * kKiB}) {
    Node** frame = nullptr;
    program.run([&] {
      frame = static_cast<Node**>(
          auto_zone_allocate_unbarriered(handle, bytes, 16, AUTO_MEMORY_SCANNED, &type, true));
    });
    Node*& slot = frame[bytes / kWordBytes - 1];
    for (const Collection earlier :
         {Collection::kGenerational, Collection::kFull, Collection::kConcurrentFull}) {
      collect(earlier);
      program.run([&] { slot = make(); });
      program.run([&] { auto_zone_collect(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION); });
      collect(Collection::kGenerational);
      EXPECT_TRUE(is_alive(slot)) << bytes;
    }

    Node* unmarked = nullptr;
    program.run([&] { unmarked = make(); });
    begin_marking();
    mark_everything();
    program.run([&] { slot = unmarked; });
    end_marking();
    EXPECT_TRUE(is_alive(unmarked)) << bytes;

    program.run([&] { auto_zone_release(handle, frame); });
    collect(Collection::kFull);
    EXPECT_FALSE(is_alive(frame) || is_alive(unmarked));
    collect(Collection::kGenerational);
    collect(Collection::kGenerational);
    EXPECT_EQ(zone.cycle.report().dirty_cards, 0U);
  }
}

Node* volatile in_module_data;
thread_local Node* volatile in_thread_storage;

TEST_F(CornerCases, EachKindOfImplicitRootWorksAloneInAZoneWithBarriers) {
  for (const bool scans_module_data : {false, true}) {
    zone.settings.roots = {.module_data = scans_module_data, .thread_storage = !scans_module_data};
    uintptr_t held_by_thread = 0;
    program.run([&] {
      in_module_data = make();
      in_thread_storage = make();
      held_by_thread = hide(in_thread_storage);
    });
    collect(Collection::kConcurrentFull);
    EXPECT_EQ(is_alive(in_module_data), scans_module_data);
    EXPECT_EQ(is_alive(unhide(held_by_thread)), !scans_module_data);
  }
}

std::function<void()> on_signal;

TEST_F(CornerCases, AHandlerThatInterruptsACallWithFrozenRootsIsScanned) {
  uintptr_t held = 0;
  uintptr_t dropped = 0;
  program.run([&] {
    held = hide(make());
    dropped = hide(make());
  });
  std::binary_semaphore is_holding{0};
  std::binary_semaphore has_collected{0};
  const auto hold_until_collected = [&](uintptr_t hidden) {
    void* volatile block = unhide(hidden);
    is_holding.release();
    has_collected.acquire();
    static_cast<void>(block);
  };
  const auto collect_meanwhile = [&] {
    is_holding.acquire();
    collect(Collection::kFull);
    has_collected.release();
    program.wait();
  };
  on_signal = [&] { hold_until_collected(held); };
  signal(SIGFPE, [](int) { on_signal(); });  // Only the signal of a fault is not held off.
  program.start([&] { run_frozen([] { raise(SIGFPE); }); });
  collect_meanwhile();
  EXPECT_TRUE(is_alive(unhide(held)));
  EXPECT_FALSE(is_alive(unhide(dropped)));

  // The call's own frames still hold nothing.
  program.start([&] { run_frozen([&] { hold_until_collected(held); }); });
  collect_meanwhile();
  EXPECT_FALSE(is_alive(unhide(held)));
}

}  // namespace
}  // namespace libauto
