// Concurrent marking without barriers, step by step: what the program may do between the steps, and
// what happens when the kernel refuses or loses track.
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <filesystem>
#include <set>

#include "libauto/api/runtime_support.h"
#include "tests/libauto/collect/stepped_zone.h"

namespace libauto {
namespace {

std::set<int> open_descriptors() {
  std::set<int> numbers;
  for (int number = 0; number < 1024; ++number) {
    if (fcntl(number, F_GETFD) != -1) numbers.insert(number);
  }
  return numbers;
}

long page_faults() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_minflt;
}

// `moved` and `child` are out of the marker's sight, as they would be if the program had taken them
// from a block that was still to be scanned. `holder` is a root, on a page of its own.
class PageTrackingTest : public SteppedZone {
 protected:
  static constexpr std::size_t kHolderWords = 8 * kKiB;

  PageTrackingTest() : SteppedZone(AUTO_ZONE_PLAIN_STORES) {}

  void SetUp() override {
    utsname system{};
    std::pair<int, int> release;
    uname(&system);
    std::sscanf(system.release, "%d.%d", &release.first, &release.second);
    ASSERT_GE(release, std::pair(6, 7)) << "tracking pages needs Linux 6.7";
    holder = static_cast<Node**>(make_holder(AUTO_MEMORY_SCANNED));
    program.run([&] {
      moved = make();
      moved->left = child = make();
    });
  }

  void* make_holder(auto_memory_type_t type) {
    void* block = nullptr;
    program.run(
        [&] { block = auto_zone_allocate_object(handle, kHolderWords * kWordBytes, type, 1, 1); });
    return block;
  }
  void mark_all_that_is_in_sight() {
    begin_marking();
    zone.cycle.work(kForever);
    ASSERT_TRUE(zone.is_marking() && zone.has(format::kTracksPages));
    ASSERT_TRUE(is_marked(holder));
    ASSERT_FALSE(is_marked(moved));
  }
  void end_and_release() {
    end_marking();
    zone.cycle.work(kForever);
  }
  bool has_moved_survived() { return is_alive(moved) && is_alive(child); }

  // The fixture is in malloc memory, so these are no roots.
  Node** holder = nullptr;
  Node* moved = nullptr;
  Node* child = nullptr;
};

TEST_F(PageTrackingTest, WhatIsNeverStoredDies) {
  mark_all_that_is_in_sight();
  Node* born_meanwhile = nullptr;
  program.run([&] { born_meanwhile = make(); });
  end_and_release();
  EXPECT_FALSE(is_alive(moved) || is_alive(child) || is_alive(born_meanwhile));
}

TEST_F(PageTrackingTest, AStoreBehindTheMarkerIsFoundByTheLastPause) {
  mark_all_that_is_in_sight();
  holder[5000] = moved;
  end_and_release();
  EXPECT_TRUE(has_moved_survived());
}

TEST_F(PageTrackingTest, AStoreIsFoundWhicheverStepItFollows) {
  for (int steps = 0; steps < 6; ++steps) {
    program.run([&] {
      moved = make();
      moved->left = child = make();
    });
    begin_marking();
    for (int step = 0; step < steps; ++step) zone.cycle.work(0);
    holder[5000] = moved;
    end_and_release();
    EXPECT_TRUE(has_moved_survived()) << steps;
  }
}

TEST_F(PageTrackingTest, AProgramThatOutrunsTheRescanningIsSlowedUntilTheLastPause) {
  constexpr std::size_t kBytes = 16 * kMiB;
  void* table = nullptr;
  program.run(
      [&] { table = auto_zone_allocate_object(handle, kBytes, AUTO_MEMORY_SCANNED, 1, 1); });
  // The heap is then far below its goal, which would be another reason to slow the program.
  zone.policy.minimum_heap_bytes = 16 * kBytes;
  begin_marking();
  EXPECT_EQ(zone.policy.delay(), 0U);
  bool was_slowed = false;
  for (; zone.cycle.has_work(); zone.cycle.work(0)) {
    std::memset(table, 0, kBytes);
    was_slowed |= zone.policy.delay() != 0;
  }
  EXPECT_TRUE(was_slowed);
  holder[5000] = moved;
  end_and_release();
  EXPECT_EQ(zone.policy.delay(), 0U);
  EXPECT_TRUE(has_moved_survived());
}

TEST_F(PageTrackingTest, AfterAFutileTryCollectionsStopTheWorldForEverLonger) {
  constexpr std::size_t kBytes = 40 * kMiB;
  void* table = nullptr;
  program.run(
      [&] { table = auto_zone_allocate_object(handle, kBytes, AUTO_MEMORY_SCANNED, 1, 1); });
  // The length of a pause is made up, so that the machine's speed does not matter.
  const auto count_long_pauses_until_tracking = [&] {
    for (int pauses = 0; pauses < 100; ++pauses) {
      zone.policy.report(static_cast<std::int64_t>(zone.policy.headroom_bytes()));
      if (zone.policy.due() == Collection::kConcurrentFull) return pauses;
      with_world_stopped(zone.thread_mask(), kForever, [&](const WorldStopped&) {
        zone.policy.marking_ended(Collection::kFull, false,
                                  {.marked_bytes = kBytes, .tracing_time = 1000 * kMillisecond});
      });
    }
    return -1;
  };
  const auto collect_while_writing = [&](std::size_t bytes) {
    for (begin_marking(); zone.cycle.has_work(); zone.cycle.work(0)) std::memset(table, 0, bytes);
    end_and_release();
    return count_long_pauses_until_tracking();
  };
  EXPECT_EQ(count_long_pauses_until_tracking(), 1);
  EXPECT_EQ(collect_while_writing(kMiB), 0);
  EXPECT_EQ(collect_while_writing(16 * kMiB), 4);
  EXPECT_EQ(collect_while_writing(16 * kMiB), 8);
  EXPECT_EQ(collect_while_writing(kMiB), 0);
  EXPECT_EQ(collect_while_writing(16 * kMiB), 4);
}

TEST_F(PageTrackingTest, WhatASystemCallWritesCounts) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  ASSERT_EQ(write(ends[1], static_cast<void*>(&moved), kWordBytes), kWordBytes);
  mark_all_that_is_in_sight();
  ASSERT_EQ(read(ends[0], static_cast<void*>(&holder[5000]), kWordBytes), kWordBytes);
  end_and_release();
  EXPECT_TRUE(has_moved_survived());
}

TEST_F(PageTrackingTest, ARetainedBlockThatIsBornMeanwhileIsARoot) {
  mark_all_that_is_in_sight();
  static_cast<Node**>(make_holder(AUTO_MEMORY_SCANNED))[5000] = moved;
  end_and_release();
  EXPECT_TRUE(has_moved_survived());
}

TEST_F(PageTrackingTest, AnObjectWhoseClassChangesIsScannedWhole) {
  static char skips_words;
  static char skips_none;
  const std::string layout(1000, '\xf0');
  auto_zone_register_class(handle, &skips_words, "Skips",
                           reinterpret_cast<const unsigned char*>(layout.c_str()), nullptr);
  auto* object = static_cast<void**>(make_holder(AUTO_OBJECT_SCANNED));
  object[0] = &skips_words;
  object[5000] = moved;
  mark_all_that_is_in_sight();
  object[0] = &skips_none;
  end_and_release();
  EXPECT_TRUE(has_moved_survived());
}

TEST_F(PageTrackingTest, OnlyTheMappedWordsOfATypedArrayCount) {
  const std::uint64_t second_word = 2;
  ScanRule rule{};
  rule.map = address_of(&second_word);
  rule.map_bits = rule.period_words = 3;
  void** array = nullptr;
  program.run([&] {
    array = static_cast<void**>(auto_private_allocate_typed(
        handle, kHolderWords * kWordBytes, format::kGranuleBytes, AUTO_MEMORY_ALL_POINTERS,
        auto_private_add_type(handle, &rule), nullptr));
  });
  holder[0] = reinterpret_cast<Node*>(array);
  mark_all_that_is_in_sight();
  array[3 * 1500 + 1] = child;
  array[3 * 1500 + 2] = moved;
  end_and_release();
  EXPECT_TRUE(is_alive(child) && !is_alive(moved));
}

TEST_F(PageTrackingTest, AFreedCellIsNotUsedAgainUntilTheSweep) {
  void* const large = make_holder(AUTO_MEMORY_SCANNED);
  mark_all_that_is_in_sight();
  program.run([&] {
    auto_private_free(handle, child, nullptr);
    auto_zone_free(handle, large);
    for (int count = 0; count < 5000; ++count) {
      ASSERT_NE(auto_private_allocate(handle, sizeof(Node), AUTO_MEMORY_SCANNED, nullptr), child);
    }
  });
  EXPECT_NE(make_holder(AUTO_MEMORY_SCANNED), large);
  EXPECT_FALSE(is_alive(child) || is_alive(large));
  end_and_release();
  EXPECT_EQ(zone_number_at(address_of(large)), 0U);
}

TEST_F(PageTrackingTest, AnOpenCycleIsGivenUpIfTheHeapGrowsWhileCollectionIsDisabled) {
  ASSERT_FALSE(zone.cycle.take_next_pause());
  program.run([&] {
    for (std::size_t bytes = kMiB; bytes < 4 * kMiB; bytes += 8 * kKiB) {
      auto_zone_free(handle, auto_zone_allocate_object(handle, bytes, AUTO_MEMORY_UNSCANNED, 1, 0));
    }
  });
  EXPECT_FALSE(zone.cycle.is_open());
  EXPECT_LT(zone.space.peak_span_bytes(), 32 * kMiB);
}

TEST_F(PageTrackingTest, ALayoutCallbackIsCalledOnlyInAPause) {
  zone.control.layout_for_address = [](auto_zone_t*, void*) -> const unsigned char* {
    return nullptr;
  };
  collect(Collection::kConcurrentFull);
  EXPECT_EQ(zone.cycle.report().collection, Collection::kFull);
}

TEST_F(PageTrackingTest, NothingIsLeftBehind) {
  const std::set<int> before = open_descriptors();
  std::fill_n(holder, kHolderWords, nullptr);
  mark_all_that_is_in_sight();
  EXPECT_EQ(open_descriptors().size(), before.size() + 2);
  end_and_release();
  EXPECT_EQ(open_descriptors(), before);
  EXPECT_FALSE(zone.cycle.is_open());
}

TEST_F(PageTrackingTest, AProgramMayCloseOurDescriptorsAndReuseTheirNumbers) {
  const std::set<int> before = open_descriptors();
  mark_all_that_is_in_sight();
  const std::set<int> during = open_descriptors();
  for (const int number : during) {
    if (!before.contains(number)) dup2(STDERR_FILENO, number);
  }
  holder[5000] = moved;
  end_and_release();
  EXPECT_TRUE(has_moved_survived());
  EXPECT_TRUE(zone.has(format::kCannotTrackPages) && !zone.has(format::kTracksPages));
  EXPECT_EQ(open_descriptors(), during);

  collect(Collection::kConcurrentFull);
  EXPECT_EQ(zone.cycle.report().collection, Collection::kFull);
}

TEST_F(PageTrackingTest, ClosingOnlyTheOneThatTracksIsNoticedToo) {
  mark_all_that_is_in_sight();
  for (const int number : open_descriptors()) {
    const auto file = std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(number));
    if (file.string().ends_with("[userfaultfd]")) close(number);
  }
  holder[5000] = moved;
  end_and_release();
  EXPECT_TRUE(has_moved_survived());
  EXPECT_TRUE(zone.has(format::kCannotTrackPages));
}

TEST_F(PageTrackingTest, IfTheKernelRefusesMarkingTakesOnePause) {
  holder[5000] = moved;
  rlimit usual{};
  getrlimit(RLIMIT_NOFILE, &usual);
  const rlimit few{32, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  begin_marking();
  setrlimit(RLIMIT_NOFILE, &usual);
  EXPECT_FALSE(zone.is_marking() || zone.cycle.is_open());
  EXPECT_TRUE(zone.has(format::kCannotTrackPages));
  finish();
  EXPECT_TRUE(has_moved_survived());
}

TEST_F(PageTrackingTest, BothSidesOfAForkFinishTheCollection) {
  const std::set<int> before = open_descriptors();
  mark_all_that_is_in_sight();
  const pid_t process = fork();
  const bool has_only_its_own = open_descriptors() == before;
  holder[5000] = moved;
  end_and_release();
  if (process == 0) {
    _exit(has_only_its_own && has_moved_survived() && zone.has(format::kCannotTrackPages) ? 0 : 1);
  }
  EXPECT_TRUE(has_moved_survived() && zone.has(format::kTracksPages));
  int status = -1;
  EXPECT_EQ(waitpid(process, &status, 0), process);
  EXPECT_EQ(status, 0);
}

TEST_F(PageTrackingTest, AnotherZoneIsNotSlowedAndMarksInOnePause) {
  auto_zone_t* const other = auto_zone_create_with_flags("other", AUTO_ZONE_PLAIN_STORES);
  auto_collector_disable(other);
  void* const block = auto_zone_allocate_object(other, kMiB, AUTO_MEMORY_SCANNED, 1, 1);
  void* const own = make_holder(AUTO_MEMORY_SCANNED);
  const auto count_faults = [](void* start, std::size_t bytes) {
    const long before = page_faults();
    std::memset(start, 1, bytes);
    return page_faults() - before;
  };
  count_faults(block, kMiB);
  count_faults(own, kHolderWords * kWordBytes);
  mark_all_that_is_in_sight();
  EXPECT_EQ(count_faults(block, kMiB), 0);
  EXPECT_GT(count_faults(own, kHolderWords * kWordBytes), 0);

  Cycle& others = zone_of(other).cycle;
  holder[5000] = moved;
  ASSERT_TRUE(others.mark(Collection::kConcurrentFull, true));
  EXPECT_EQ(others.report().collection, Collection::kFull);
  others.finish();
  end_and_release();
  EXPECT_TRUE(has_moved_survived());
}

TEST_F(PageTrackingTest, ARequestGivesUpAnOpenCycleAndFreesWhatHasDiedSince) {
  holder[5000] = moved;
  ASSERT_FALSE(zone.cycle.take_next_pause());
  zone.cycle.work(kForever);
  ASSERT_TRUE(is_marked(child));
  holder[5000] = nullptr;
  collect(Collection::kFull);
  EXPECT_FALSE(is_alive(moved) || is_alive(child) || zone.cycle.is_open());
}

TEST_F(PageTrackingTest, BetweenPausesTheLastCollectionsMarksStillCount) {
  holder[5000] = moved;
  collect(Collection::kFull);
  begin_marking();
  ASSERT_FALSE(is_marked(child));
  EXPECT_TRUE(auto_private_is_marked(handle, child));
  end_and_release();
}

}  // namespace
}  // namespace libauto
