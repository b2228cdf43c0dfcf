// When collections start, and how far allocation may run ahead of them. These tests count
// collections and bytes. None asserts how long something takes.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {
namespace {

constexpr std::size_t kMiB = 1 << 20;

std::size_t heap_bytes() { return statistics().malloc_statistics.size_allocated; }
std::size_t all_collections() { return heap_collections() + statistics().thread_collections_total; }

void make_garbage(std::size_t bytes, bool shared = false) {
  apart([&] {
    for (std::size_t made = 0; made < bytes; made += 4096) {
      void* block = allocate(4096, AUTO_MEMORY_UNSCANNED);
      if (shared) auto_zone_share(zone, block);
    }
  });
}

void** make_object(auto_type_t& type) {
  return static_cast<void**>(auto_zone_allocate_typed(zone, 32, 16, AUTO_OBJECT_SCANNED, &type));
}

// Counts the objects that are made and not yet finalized.
struct Population {
  void add() { most = std::max(most, ++count); }
  std::atomic<std::size_t> count = 0;
  std::size_t most = 0;
} population;

using Pacing = EitherZone;
RUN_IN_EITHER_ZONE(Pacing);

auto_type_t owner_of_malloc = {"Owner", [](void* object) {
                                 std::free(*static_cast<void**>(object));
                                 --population.count;
                               }};

void make_owner_of_malloc(std::size_t bytes) {
  *make_object(owner_of_malloc) = std::memset(std::malloc(bytes), 1, bytes);
  population.add();
}

TEST_P(Pacing, DeadObjectsReleaseTheirMallocMemoryWithoutBeingAsked) {
  for (int i = 0; i < 5000; ++i) make_owner_of_malloc(64 << 10);
  EXPECT_LT(population.most * (64 << 10), 80 * kMiB);
  EXPECT_LT(heap_collections(), 60U);
}

TEST_P(Pacing, MallocMemoryThatNoObjectOwnsCausesFewCollections) {
  // At this threshold the objects' number causes no collection, and malloc's allowance is as usual.
  auto_collection_parameters(zone)->collection_threshold = 16 * kMiB;
  make_owner_of_malloc(1);
  const std::vector<char> unrelated(64 * kMiB, 1);
  for (int i = 0; i < 20'000; ++i) make_owner_of_malloc(1);
  EXPECT_LE(heap_collections(), 5U);
  keep(unrelated.data());
}

TEST_P(Pacing, ExternalBytesCauseCollectionsInProportionToThoseThatLive) {
  static auto_type_t type = {"Texture", [](void*) {
                               auto_zone_add_external_bytes(zone, -std::ptrdiff_t{kMiB});
                               --population.count;
                             }};
  const auto make = [] {
    auto_zone_add_external_bytes(zone, kMiB);
    population.add();
    return make_object(type);
  };
  for (int i = 0; i < 200; ++i) apart(make);
  EXPECT_LT(population.most, 30U);

  for (int i = 0; i < 400; ++i) auto_zone_retain(zone, make());
  const std::size_t collections_before = heap_collections();
  for (int i = 0; i < 2000; ++i) apart(make);
  EXPECT_LT(population.most, 3 * 400U);
  EXPECT_LT(heap_collections() - collections_before, 20U);
}

TEST_P(Pacing, ExternalBytesThatAreReleasedAtOnceCauseNoCollection) {
  auto_zone_add_external_bytes(zone, PTRDIFF_MIN);
  for (int i = 0; i < 1000; ++i) {
    auto_zone_add_external_bytes(zone, kMiB);
    auto_zone_add_external_bytes(zone, -std::ptrdiff_t{kMiB});
  }
  EXPECT_EQ(heap_collections(), 0U);
}

TEST_P(Pacing, ManyFibersMakeCollectionsRarer) {
  constexpr std::size_t kStackBytes = 16 << 10;
  std::vector<char> stacks(2048 * kStackBytes, 1);
  for (std::size_t at = 0; at < stacks.size(); at += kStackBytes) {
    auto_zone_register_stack(zone, &stacks[at], kStackBytes);
  }
  make_garbage(128 * kMiB);
  EXPECT_LE(all_collections(), 9U);
  EXPECT_GE(all_collections(), 4U);
}

TEST_P(Pacing, ADeepStackMakesCollectionsRarer) {
  const auto work = [](void*) -> void* {
    auto_zone_register_thread(zone);
    keep(std::memset(__builtin_alloca(24 * kMiB), 1, 24 * kMiB));
    make_garbage(96 * kMiB);
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 32 * kMiB);
  pthread_t thread;
  ASSERT_EQ(pthread_create(&thread, &attributes, work, nullptr), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  EXPECT_LE(all_collections(), 9U);
  EXPECT_GE(all_collections(), 4U);
}

// An array of blocks of 4 KiB, which is retained.
void** make_live(std::size_t bytes) {
  void** blocks = allocate_retained(bytes / 4096 * sizeof(void*));
  for (std::size_t i = 0; i < bytes / 4096; ++i) store(blocks + i, allocate(4096));
  return blocks;
}

TEST_F(BarrieredZone, ADeadPeakGoesBackThoughAllLaterGarbageDiesYoung) {
  for (const bool shared : {false, true}) {
    const Hidden peak = apart([] { return make_live(64 * kMiB); });
    collect();
    const Hidden page = apart([&] { return std::memset(peak.get()[15'000], 1, 4096); });
    apart([&] { auto_zone_release(zone, peak.get()); });
    for (int step = 0; step < 50; ++step) {
      make_garbage(8 * kMiB, shared);
      wait_for_collector();
    }
    EXPECT_LT(heap_bytes(), 16 * kMiB) << shared;
    unsigned char is_resident = 1;
    ASSERT_EQ(apart([&] { return mincore(page.get(), 4096, &is_resident); }), 0);
    EXPECT_EQ(is_resident, 0) << shared;
  }
}

TEST_F(BarrieredZone, AnOldHeapThatStaysAliveIsLookedAtEverMoreSeldom) {
  make_live(33 * kMiB);
  collect();
  const std::size_t before = statistics().num_collections[0];
  // The looks come after 4 and 16 times the heap. We wait for each, since it is concurrent.
  for (int step = 0; step < 100; ++step) {
    make_garbage(8 * kMiB);
    wait_for_collector();
  }
  EXPECT_EQ(statistics().num_collections[0] - before, 2U);
}

TEST_P(Pacing, SlowFinalizersHoldAllocationBack) {
  static auto_type_t type = {"Slow", [](void*) {
                               usleep(100);
                               --population.count;
                             }};
  constexpr std::size_t kBytes = 16 << 10;
  for (int i = 0; i < 3000; ++i) {
    auto_zone_allocate_typed(zone, kBytes, 16, AUTO_OBJECT_UNSCANNED, &type);
    population.add();
  }
  EXPECT_LT(population.most * kBytes, 32 * kMiB);
}

TEST_P(Pacing, SlowFinalizersRunInSmallBatches) {
  using Clock = std::chrono::steady_clock;
  static const Clock::time_point start = Clock::now();
  // Finalizers are slow only in comparison with marking, which a busy machine may hold up. So the
  // first collection's 4,096 finalizers together take 16 times as long as the test has run by then.
  static auto_type_t type = {"Slow", [](void*) {
                               static const auto delay = (Clock::now() - start) / 256;
                               if (heap_collections() == 0) std::this_thread::sleep_for(delay);
                             }};
  const std::size_t before = statistics().num_collections[0];
  for (int i = 0; i < 30'000; ++i) make_object(type);  // They take less than the threshold.
  EXPECT_GE(statistics().num_collections[0] - before, 2U);
}

TEST_P(Pacing, TheDeathOfManyObjectsAtOnceDoesNotHoldAllocationToOneBatch) {
  constexpr std::size_t kMany = 100'000;
  static std::atomic<bool> are_slow = true;
  static std::atomic<std::size_t> finalized = 0;
  static auto_type_t of_many = {"Many", [](void*) {
                                  if (are_slow) usleep(200);
                                  ++finalized;
                                }};
  static auto_type_t of_few = {"Few", [](void*) {
                                 if (are_slow) usleep(200);
                               }};
  auto_collector_disable(zone);
  const Hidden many = apart([] {
    void** objects = allocate_retained(kMany * sizeof(void*));
    for (std::size_t i = 0; i < kMany; ++i) store(objects + i, make_object(of_many));
    return objects;
  });
  auto_collector_reenable(zone);
  collect();
  // This times the finalizers, which makes the batch small.
  apart([] {
    for (int i = 0; i < 500; ++i) auto_zone_share(zone, make_object(of_few));
  });
  collect();

  apart([&] { auto_zone_release(zone, many.get()); });
  auto_zone_collect(zone, AUTO_ZONE_COLLECT_FULL_COLLECTION);
  while (finalized == 0) usleep(100);
  for (int i = 0; i < 15'000; ++i) make_object(of_few);
  EXPECT_LT(finalized, kMany);
  are_slow = false;
}

TEST_P(Pacing, ObjectsThatStayAliveCauseOneEarlyCollection) {
  static auto_type_t type = {"Lasting", [](void*) {}};
  const std::size_t before = statistics().num_collections[0];
  // Three of the smallest batches. With many more, a sanitizer's own memory would cause another.
  for (int i = 0; i < 13'000; ++i) auto_zone_retain(zone, make_object(type));
  EXPECT_EQ(statistics().num_collections[0] - before, 1U);
}

// The finalizer of the first Handle to die waits until the test releases it.
class BlockedFinalizer : public EitherZone {
 protected:
  static inline Signal released;
  static inline std::atomic<int> running = 0;
  static inline std::atomic<int> finalized = 0;

  static void finalize(void* object) {
    EXPECT_EQ(++running, 1) << "finalizers never run side by side";
    auto** words = static_cast<void***>(object);
    const Hidden text(std::exchange(words[0], nullptr));
    if (++finalized == 1) released.await();
    EXPECT_STREQ(text.get<char>(), "still here");
    EXPECT_TRUE(is_alive(text));
    EXPECT_TRUE(words[1] == nullptr || auto_zone_is_valid_pointer(zone, words[1]));
    --running;
  }
  static inline auto_type_t handle_type = {"Handle", finalize};

  static Hidden drop_handle(Hidden referent = {}) {
    return apart([&] {
      void** handle = make_object(handle_type);
      store(handle, std::strcpy(reinterpret_cast<char*>(allocate(4096)), "still here"));
      store(handle + 1, referent.get());
      auto_zone_share(zone, handle);
      return handle;
    });
  }
  // Allocates until allocation has given up on the finalizer, and then some more.
  static std::string allocate_past_it() {
    return log_of([] { make_garbage(64 * kMiB, true); });
  }
};
RUN_IN_EITHER_ZONE(BlockedFinalizer);

TEST_P(BlockedFinalizer, IsNamedAndCollectionsGoOnWithoutLosingWhatItMayRead) {
  const Hidden referent = apart([] { return allocate_retained(); });
  const Hidden first = drop_handle(referent);
  drop_handle(referent);
  const std::string log = allocate_past_it();
  EXPECT_NE(log.find("finalizer of Handle 0x"), std::string::npos) << log;
  EXPECT_LT(heap_bytes(), 32 * kMiB);
  EXPECT_TRUE(apart([&] { return auto_zone_is_finalized(zone, first.get()); }));

  apart([&] { auto_zone_release(zone, referent.get()); });
  for (int i = 0; i < 10; ++i) drop_handle();
  auto_collection_parameters(zone)->disable_generational = true;
  EXPECT_EQ(allocate_past_it(), "");
  EXPECT_EQ(finalized, 1);

  released.raise();
  collect();
  EXPECT_EQ(finalized, 12);
  EXPECT_EQ(statistics().malloc_statistics.blocks_in_use, 0U);
}

TEST_P(BlockedFinalizer, LeavesABacklogThatSlowFinalizersDoNotLetGrowWithoutBound) {
  static auto_type_t type = {"Slow", [](void*) {
                               usleep(500);
                               --population.count;
                             }};
  constexpr std::size_t kBytes = 256 << 10;
  drop_handle();
  allocate_past_it();
  for (int i = 0; i < 600; ++i) {
    if (i == 40) released.raise();
    auto_zone_allocate_typed(zone, kBytes, 16, AUTO_OBJECT_UNSCANNED, &type);
    population.add();
  }
  EXPECT_LT(population.most * kBytes, 100 * kMiB);
}

TEST_P(BlockedFinalizer, DoesNotMakeAllocationFailAtTheHeapLimit) {
  drop_handle();
  allocate_past_it();
  auto_collection_parameters(zone)->collection_threshold = SIZE_MAX;
  auto_zone_set_heap_limit(zone, heap_bytes() + 4 * kMiB);
  for (int i = 0; i < 200; ++i) ASSERT_NE(allocate(kLargeBytes), nullptr);
  released.raise();
  wait_for_collector();
  EXPECT_EQ(finalized, 1);
}

TEST_P(BlockedFinalizer, DoesNotFollowAForkIntoTheChild) {
  const Hidden handle = drop_handle();
  allocate_past_it();
  const pid_t child = fork();
  if (child == 0) _exit(survives(handle) || finalized != 1);
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  EXPECT_EQ(status, 0);
  released.raise();
  EXPECT_FALSE(survives(handle));
}

std::size_t anonymous_resident_bytes() {
  std::size_t pages = 0;
  std::size_t shared_pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages >> shared_pages;
  return (pages - shared_pages) * getpagesize();
}

// The process is in a made-up control group, whose files each test writes.
class InCgroup : public EitherZone {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(folder);
    setenv("AUTO_CGROUP_ROOT", folder.c_str(), 1);
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  // Returns the most that was resident beyond `start`, with 72 MiB alive and being replaced.
  std::size_t peak_of_churn() {
    create_zone(flags());
    constexpr std::size_t kCount = 72 * kMiB / 4096;
    void** blocks = make_live(kCount * 4096);
    std::size_t peak = 0;
    for (std::size_t i = 0; i < kCount * 3 / 2; ++i) {
      store(blocks + i % kCount, std::memset(allocate(4096), 1, 4096));
      if (i % 256 == 0) peak = std::max(peak, anonymous_resident_bytes());
    }
    return peak - start;
  }

  const std::string folder = testing::TempDir() + "cgroup-" + std::to_string(getpid());
  const std::size_t start = anonymous_resident_bytes();
};
RUN_IN_EITHER_ZONE(InCgroup);

TEST_P(InCgroup, TheHeapStaysUnderTheMemoryLimit) {
  std::ofstream(folder + "/memory.max") << start + 100 * kMiB << '\n';
  EXPECT_LT(peak_of_churn(), 100 * kMiB);
  EXPECT_LT(heap_collections(), 100U);
}

TEST_P(InCgroup, OtherProcessesOfTheGroupCount) {
  std::ofstream(folder + "/memory.max") << 10'000 * kMiB << '\n';
  std::ofstream(folder + "/memory.stat") << "anon " << 9'900 * kMiB << "\nfile 0\n";
  EXPECT_LT(peak_of_churn(), 100 * kMiB);
}

TEST_P(InCgroup, TheLimitCanBeOverridden) {
  std::ofstream(folder + "/memory.max") << start + 100 * kMiB << '\n';
  setenv("AUTO_MEMORY_LIMIT", "0", 1);
  EXPECT_GT(peak_of_churn(), 100 * kMiB);
}

TEST_P(InCgroup, AQuotaOfOneProcessorStartsNoMarkerThread) {
  std::ofstream(folder + "/cpu.max") << "50000 100000\n";
  create_zone(flags());
  make_live(8 * kMiB);
  collect();
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::getline(std::ifstream(task.path() / "comm"), name);
    EXPECT_NE(name, "auto marker");
  }
}

}  // namespace
}  // namespace zone_test
