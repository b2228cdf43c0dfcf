// Asking for collections, their kinds, their statistics, and the options that steer them.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <fstream>
#include <thread>

#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {
namespace {

constexpr int kFull = 0;
constexpr int kGenerational = 1;

void make_global_garbage(std::size_t bytes) {
  apart([&] {
    for (std::size_t made = 0; made < bytes; made += 1024) auto_zone_share(zone, allocate(1024));
  });
}

// Keeps the collector thread inside a finalizer, and so inside a collection, until it is destroyed.
class HeldCollection {
 public:
  HeldCollection() {
    finalize_with([](void**) {
      entered_.raise();
      released_.await();
    });
    unreferenced(32, AUTO_OBJECT_SCANNED);
    auto_zone_collect(zone, AUTO_ZONE_COLLECT_FULL_COLLECTION);
    entered_.await();
  }
  ~HeldCollection() {
    released_.raise();
    wait_for_collector();
  }

 private:
  static inline Signal entered_;
  static inline Signal released_;
};

std::size_t resident_bytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * static_cast<std::size_t>(getpagesize());
}

using Collection = EitherZone;
RUN_IN_EITHER_ZONE(Collection);

TEST_P(Collection, EveryModeFreesYoungGarbage) {
  for (auto_collection_mode_t mode :
       {AUTO_COLLECT_GENERATIONAL_COLLECTION, AUTO_COLLECT_FULL_COLLECTION,
        AUTO_COLLECT_EXHAUSTIVE_COLLECTION, AUTO_COLLECT_RATIO_COLLECTION}) {
    EXPECT_FALSE(survives(unreferenced(), mode)) << mode;
    EXPECT_FALSE(survives(unreferenced(kLargeBytes), mode)) << mode;
  }
  for (auto_zone_options_t mode = 1; mode <= AUTO_ZONE_COLLECT_GLOBAL_MODE_MAX; ++mode) {
    const Hidden garbage = unreferenced();
    wait_for_collector(mode);
    EXPECT_FALSE(is_alive(garbage)) << mode;
  }
  const Hidden garbage = unreferenced();
  auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION, nullptr);
  wait_for_collector();
  EXPECT_FALSE(is_alive(garbage));
}

TEST_P(Collection, NothingHappensUnlessItIsNeeded) {
  auto_collect_multithreaded(zone);
  auto_collect_multithreaded(zone);
  const Hidden garbage = unreferenced(kLargeBytes);
  auto_zone_collect(zone, AUTO_ZONE_COLLECT_NO_OPTIONS);
  auto_collect(zone, 0, nullptr);
  auto_collect(zone, AUTO_COLLECT_IF_NEEDED | AUTO_COLLECT_FULL_COLLECTION, nullptr);
  auto_zone_checkpoint(zone, "not audited");
  auto_zone_collect_and_notify(zone, AUTO_ZONE_COLLECT_NO_OPTIONS, nullptr, nullptr);
  wait_for_collector();
  EXPECT_EQ(heap_collections(), 0U);
  EXPECT_TRUE(is_alive(garbage));
}

TEST_P(Collection, AllocationStartsOneOnlyPastTheThreshold) {
  auto_collection_parameters(zone)->collection_threshold = 64 << 20;
  make_global_garbage(32 << 20);
  wait_for_collector();
  EXPECT_EQ(heap_collections(), 0U);
  make_global_garbage(64 << 20);
  wait_for_collector();
  EXPECT_GT(heap_collections(), 0U);
}

TEST_F(BarrieredZone, AGenerationalCollectionKeepsOldGarbage) {
  const Hidden old = apart([] { return allocate_retained(); });
  for (int i = 0; i < 6; ++i) collect();
  apart([&] { auto_zone_release(zone, old.get()); });
  EXPECT_TRUE(survives(old, AUTO_COLLECT_GENERATIONAL_COLLECTION));
  EXPECT_TRUE(statistics().last_collection_was_generational);

  auto_collection_parameters(zone)->disable_generational = true;
  EXPECT_FALSE(survives(old, AUTO_COLLECT_GENERATIONAL_COLLECTION));
  EXPECT_FALSE(statistics().last_collection_was_generational);
}

TEST_F(BarrieredZone, RatioModeRunsSoManyGenerationalCollectionsThenAFullOne) {
  auto_collection_parameters(zone)->full_vs_gen_frequency = 3;
  collect();
  std::string kinds;
  for (int i = 0; i < 8; ++i) {
    wait_for_collector(AUTO_ZONE_COLLECT_RATIO_COLLECTION);
    kinds += statistics().last_collection_was_generational ? 'g' : 'F';
  }
  EXPECT_EQ(kinds, "gggFgggF");
}

// Objects of which each is retained until the one before it is finalized. Returns the last.
Hidden chain_of_retains(int length) {
  finalize_with([](void** object) { auto_zone_release(zone, *object); });
  return apart([&] {
    void** last = allocate(32, AUTO_OBJECT_UNSCANNED);
    for (int i = 1; i < length; ++i) {
      last = static_cast<void**>(*last = allocate_retained(32, AUTO_OBJECT_UNSCANNED));
    }
    return last;
  });
}

TEST_P(Collection, AnExhaustiveOneRepeatsUntilNothingMoreIsFreed) {
  const Hidden last = chain_of_retains(5);
  EXPECT_TRUE(survives(last));
  EXPECT_FALSE(survives(last, AUTO_COLLECT_EXHAUSTIVE_COLLECTION));
  EXPECT_LE(heap_collections(), 6U);
}

TEST_P(Collection, DisablingNestsAndDropsRequests) {
  auto_collector_reenable(zone);  // The count does not go below zero.
  auto_collector_disable(zone);
  auto_collector_disable(zone);
  auto_collector_reenable(zone);
  EXPECT_FALSE(auto_zone_is_enabled(zone));
  const Hidden garbage = unreferenced(kLargeBytes);
  make_global_garbage(32 << 20);
  wait_for_collector(AUTO_ZONE_COLLECT_FULL_COLLECTION);
  EXPECT_TRUE(survives(garbage));
  EXPECT_EQ(heap_collections(), 0U);
  auto_collector_reenable(zone);
  EXPECT_TRUE(auto_zone_is_enabled(zone));
  EXPECT_FALSE(survives(garbage));
}

TEST_P(Collection, CoalescingDropsARequestForTheModeThatIsRunningOrPending) {
  constexpr auto kCoalesced = AUTO_ZONE_COLLECT_FULL_COLLECTION | AUTO_ZONE_COLLECT_COALESCE;
  EXPECT_FALSE(auto_zone_is_collecting(zone));
  {
    const HeldCollection running;
    EXPECT_TRUE(auto_zone_is_collecting(zone));
    auto_zone_collect(zone, kCoalesced);
  }
  EXPECT_FALSE(auto_zone_is_collecting(zone));
  EXPECT_EQ(heap_collections(), 1U);
  {
    const HeldCollection running;
    auto_zone_collect(zone, AUTO_ZONE_COLLECT_FULL_COLLECTION);
    auto_zone_collect(zone, kCoalesced);
  }
  EXPECT_EQ(heap_collections(), 3U);
  wait_for_collector(kCoalesced);
  EXPECT_EQ(heap_collections(), 4U);
}

TEST_P(Collection, CompletionsRunInOrderOnAnotherThreadAfterTheQueuedWork) {
  static std::string order;
  static const std::thread::id caller = std::this_thread::get_id();
  const auto note = [](void* name) {
    EXPECT_NE(std::this_thread::get_id(), caller);
    order += static_cast<const char*>(name) + std::to_string(heap_collections());
  };
  {
    const HeldCollection running;
    auto_zone_collect_and_notify(zone, AUTO_ZONE_COLLECT_FULL_COLLECTION, note,
                                 const_cast<char*>("a"));
    auto_zone_collect_and_notify(zone, AUTO_ZONE_COLLECT_NO_OPTIONS, note, const_cast<char*>("b"));
    EXPECT_EQ(order, "");
  }
  EXPECT_EQ(order, "a2b2");
}

TEST_P(Collection, AResourceTrackerCanAskForOne) {
  std::atomic<bool> wanted = false;
  const auto tracker = [](void* flag) -> boolean_t {
    return static_cast<std::atomic<bool>*>(flag)->exchange(false);
  };
  const auto poll = [] {
    auto_zone_collect(zone, AUTO_ZONE_COLLECT_NO_OPTIONS);
    wait_for_collector();
  };
  char name[] = "files";
  auto_zone_register_resource_tracker(zone, name, tracker, &wanted);
  name[0] = 'x';  // It was copied.
  poll();
  EXPECT_EQ(heap_collections(), 0U);
  wanted = true;
  while (wanted) poll();  // Polls may be spaced out.
  EXPECT_EQ(heap_collections(), 1U);

  auto_zone_unregister_resource_tracker(zone, "never registered");
  auto_zone_unregister_resource_tracker(zone, "files");
  wanted = true;
  for (int i = 0; i < 100; ++i) poll();
  EXPECT_TRUE(wanted);
  EXPECT_EQ(heap_collections(), 1U);
}

TEST_P(Collection, StatisticsCountBlocksBytesAndTime) {
  for (int i = 0; i < 100; ++i) allocate_retained(64);
  for (int i = 0; i < 50; ++i) unreferenced(128);
  EXPECT_EQ(statistics().malloc_statistics.blocks_in_use, 150U);
  EXPECT_EQ(statistics().malloc_statistics.size_in_use, 12'800U);
  collect();
  const auto_statistics_t after = statistics();
  EXPECT_EQ(after.malloc_statistics.blocks_in_use, 100U);
  EXPECT_EQ(after.malloc_statistics.size_in_use, 6400U);
  EXPECT_GE(after.malloc_statistics.max_size_in_use, 12'800U);
  EXPECT_GE(after.malloc_statistics.size_allocated, 6400U);
  EXPECT_EQ(after.num_collections[kFull], 1U);
  EXPECT_EQ(after.num_collections[kGenerational], 0U);
  EXPECT_FALSE(after.last_collection_was_generational);
  EXPECT_EQ(after.bytes_in_use_after_last_collection[kFull], 6400U);
  EXPECT_GE(after.bytes_allocated_after_last_collection[kFull], 6400U);
  EXPECT_EQ(after.bytes_freed_during_last_collection[kFull], 6400U);
  EXPECT_GT(after.last[kFull].total_duration, 0U);
  EXPECT_GE(after.last[kFull].total_duration, after.last[kFull].scan_duration);

  collect();
  const auto_statistics_t later = statistics();
  const auto_date_t first = after.last[kFull].total_duration;
  const auto_date_t second = later.last[kFull].total_duration;
  EXPECT_EQ(later.total[kFull].total_duration, first + second);
  EXPECT_EQ(later.maximum[kFull].total_duration, std::max(first, second));
}

TEST_P(Collection, CompactingReturnsFreePagesAndMovesNothing) {
  void** kept = allocate_retained();
  std::vector<void*> blocks;
  for (int i = 0; i < 16'384; ++i) {
    std::memset(blocks.emplace_back(auto_zone_malloc(zone, 4096)), 1, 4096);
  }
  const std::size_t peak = resident_bytes();
  apart([&] {
    for (void* block : blocks) auto_zone_release(zone, block);
  });
  collect();
  auto_zone_set_compaction_observer(
      zone, kept, [](void*) { ADD_FAILURE() << "moved"; }, nullptr);
  Signal done;
  auto_zone_compact(zone, AUTO_ZONE_COMPACT_NO_OPTIONS, Signal::raise_callback, &done);
  done.await();
  EXPECT_LT(resident_bytes(), peak - (48 << 20));
  auto_zone_disable_compaction(zone);
  auto_zone_compact(zone, AUTO_ZONE_COMPACT_IF_IDLE, nullptr, nullptr);
  EXPECT_TRUE(survives(Hidden(kept)));
}

// How many collections each tracked block that is reported has survived, and 'o' for an object.
std::string uncollected() {
  std::vector<std::string> found;
  apart([&] {
    auto_zone_enumerate_uncollected(
        zone,
        [](void* block, auto_zone_collection_checking_info* info, void* list) {
          EXPECT_TRUE(auto_zone_is_valid_pointer(zone, block));
          static_cast<decltype(&found)>(list)->push_back(std::to_string(info->survived_count) +
                                                         (info->is_object ? "o " : " "));
        },
        &found);
  });
  std::sort(found.begin(), found.end());
  std::string text;
  for (const std::string& entry : found) text += entry;
  return text;
}

TEST_P(Collection, CheckingReportsTheTrackedBlocksThatSurvive) {
  auto_zone_track_pointer(zone, allocate_retained());  // Checking is off.
  EXPECT_TRUE(auto_zone_enable_collection_checking(zone));
  EXPECT_TRUE(auto_zone_enable_collection_checking(zone));
  auto_zone_disable_collection_checking(zone);
  auto_zone_track_pointer(zone, allocate_retained(32, AUTO_OBJECT_SCANNED));
  apart([] { auto_zone_track_pointer(zone, allocate()); });
  for (void* pointer : non_blocks()) auto_zone_track_pointer(zone, pointer);
  EXPECT_EQ(uncollected(), "");
  collect();
  auto_zone_track_pointer(zone, allocate_retained(kLargeBytes));
  collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
  EXPECT_EQ(uncollected(), "1o ");
  collect(AUTO_COLLECT_EXHAUSTIVE_COLLECTION);
  EXPECT_EQ(uncollected(), "1 2o ");
  EXPECT_NE(log_of([] { auto_zone_enumerate_uncollected(zone, nullptr, nullptr); }), "");

  auto_zone_disable_collection_checking(zone);
  auto_zone_disable_collection_checking(zone);
  auto_zone_enable_collection_checking(zone);
  collect();
  EXPECT_EQ(uncollected(), "");
}

TEST_P(Collection, IsLoggedOnlyOnRequest) {
  EXPECT_EQ(log_of([] { collect(); }), "");
  for (auto_log_mask_t mask : {AUTO_LOG_COLLECTIONS, AUTO_LOG_TIMINGS}) {
    auto_collection_parameters(zone)->log = mask;
    EXPECT_NE(log_of([] { collect(); }), "") << mask;
  }
}

TEST_P(Collection, ErrorsAreLoggedAndFatalOnesEndTheProcess) {
  const std::string line = log_of([] { auto_error(zone, "a complaint", unhide(~0x1230UL)); });
  EXPECT_NE(line.find("a complaint"), std::string::npos) << line;
  EXPECT_NE(line.find("0x1230"), std::string::npos) << line;
  EXPECT_DEATH(auto_fatal("%d reasons", 3), "3 reasons");
}

}  // namespace
}  // namespace zone_test
