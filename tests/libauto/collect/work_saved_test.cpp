// What generations, local blocks and concurrency are for. The layout callback shows what is
// scanned.
#include "tests/libauto/collect/stepped_zone.h"

namespace libauto {
namespace {

std::function<void(void*)> on_scan;

class WorkSaved : public SteppedZone {
 protected:
  static constexpr int kOldBlocks = 10'000;

  WorkSaved() {
    program.run([&] {
      last = first = make(AUTO_OBJECT_SCANNED);
      auto_zone_retain(handle, first);
      for (int count = 1; count < kOldBlocks; ++count, last = last->right) {
        store(last->right, make(AUTO_OBJECT_SCANNED));
      }
    });
    collect(Collection::kFull);
    auto_collection_parameters(handle)->layout_for_address = [](auto_zone_t*,
                                                                void* object) -> Layout {
      on_scan(object);
      return nullptr;
    };
  }

  Node* first = nullptr;
  Node* last = nullptr;
};

TEST_F(WorkSaved, AGenerationalCollectionScansOnlyDirtyCardsAndYoungBlocks) {
  std::size_t scanned = 0;
  on_scan = [&](void*) { ++scanned; };
  collect(Collection::kGenerational);
  EXPECT_EQ(scanned, 0U);

  Node* young = nullptr;
  program.run([&] { store(last->left, young = make(AUTO_OBJECT_SCANNED)); });
  collect(Collection::kGenerational);
  EXPECT_TRUE(is_alive(young));
  EXPECT_EQ(zone.cycle.report().dirty_cards, 1U);
  EXPECT_LE(scanned, kCardBytes / sizeof(Node) + 1);

  scanned = 0;
  collect(Collection::kFull);
  EXPECT_EQ(scanned, kOldBlocks + 1U);
}

TEST_F(WorkSaved, ALocalCollectionStopsNobodyAndScansNoGlobalBlock) {
  std::size_t scanned = 0;
  on_scan = [&](void*) { ++scanned; };
  Worker other;
  other.run([&] { auto_zone_register_thread(handle); });
  Node* garbage = nullptr;
  program.run([&] { garbage = make(); });
  // No pause can begin while this is held.
  const Lock gate(pause_gate);
  program.run([&] {
    Node* local = make();
    store(local->left, first);
    auto_zone_collect(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION);
    EXPECT_EQ(life_of_block(local), format::kLocal);
  });
  EXPECT_FALSE(is_alive(garbage));
  EXPECT_EQ(scanned, 0U);
}

TEST_F(WorkSaved, OtherThreadsAllocateAndCollectLocallyWhileTheCollectorMarks) {
  Node* middle = first;
  for (int count = 0; count < kOldBlocks / 2; ++count) middle = middle->right;
  Node* born = nullptr;
  on_scan = [&](void* object) {
    if (object != middle || born != nullptr) return;
    program.run([&] {
      EXPECT_TRUE(auto_zone_is_collecting(handle));
      store(first->left, born = make());
      auto_zone_collect(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION);
    });
  };
  auto_collector_reenable(handle);
  auto_collect(handle, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
  EXPECT_TRUE(is_alive(born));
  EXPECT_TRUE(is_alive(last));
  EXPECT_EQ(zone.local_collections, 1U);
}

class IfNeeded : public SteppedZone {};

TEST_F(IfNeeded, CollectsLocallyOnlyWithEnoughLocalBlocks) {
  const auto allocate_then_ask = [&](int blocks) {
    program.run([&] {
      for (int count = 0; count < blocks; ++count) make();
      auto_zone_collect(handle, AUTO_ZONE_COLLECT_NO_OPTIONS);
    });
    return zone.local_collections;
  };
  EXPECT_EQ(allocate_then_ask(10), 0U);
  EXPECT_EQ(allocate_then_ask(1000), 1U);
}

TEST_F(IfNeeded, RestsAfterACollectionAsTheDutyCycleSays) {
  auto_collector_reenable(handle);
  zone.control.batch_invalidate = [](auto, auto, auto, auto) {
    for (const Nanoseconds end = now() + 100 * kMillisecond; now() < end;) compiler_fence();
  };
  const auto poll_after_a_long_collection = [&](std::size_t duty_cycle_percent) {
    zone.settings.duty_cycle_percent = duty_cycle_percent;
    program.run([&] { make(AUTO_OBJECT_SCANNED); });
    zone.scheduler.collect_and_wait(Request::kFull);
    zone.policy.report(static_cast<std::int64_t>(2 * zone.control.collection_threshold));
    return zone.scheduler.poll();
  };
  EXPECT_EQ(poll_after_a_long_collection(100), Request::kRatio);
  EXPECT_EQ(poll_after_a_long_collection(1), Request::kNone);
}

}  // namespace
}  // namespace libauto
