// The environment's options, which are read when a zone is created, and the logs.
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {
namespace {

void create_zone_with(const char* name, const char* value) {
  setenv(name, value, 1);
  create_zone(0);
  unsetenv(name);
}
const auto_collection_control_t& parameters() { return *auto_collection_parameters(zone); }

TEST(Environment, HasTheseDefaults) {
  create_zone(0);
  EXPECT_EQ(parameters().version, sizeof(auto_collection_control_t));
  EXPECT_GE(parameters().collection_threshold, 1U << 20);
  EXPECT_GT(parameters().full_vs_gen_frequency, 0U);
  EXPECT_FALSE(parameters().disable_generational);
  EXPECT_EQ(parameters().log, static_cast<auto_log_mask_t>(AUTO_LOG_NONE));
}

TEST(Environment, SpellsBooleansInSeveralWays) {
  for (const char* yes : {"", "yes", "TRUE", "1"}) {
    create_zone_with("AUTO_DISABLE_GENERATIONAL", yes);
    EXPECT_TRUE(parameters().disable_generational) << yes;
  }
  for (const char* no : {"no", "false", "0"}) {
    create_zone_with("AUTO_DISABLE_GENERATIONAL", no);
    EXPECT_FALSE(parameters().disable_generational) << no;
  }
}

TEST(Environment, NamesAValueThatItCannotReadAndKeepsTheDefault) {
  create_zone(0);
  const std::size_t threshold = parameters().collection_threshold;
  for (const char* value : {"lots", "-1", "12X", "99999999999999999999", "99999999999G"}) {
    const std::string log = log_of([&] { create_zone_with("AUTO_COLLECTION_THRESHOLD", value); });
    EXPECT_NE(log.find(std::string("AUTO_COLLECTION_THRESHOLD=") + value), std::string::npos);
    EXPECT_EQ(parameters().collection_threshold, threshold);
  }
  EXPECT_NE(log_of([] { create_zone_with("AUTO_STRESS", "maybe"); }), "");
  EXPECT_EQ(auto_zone_get_flags(zone), 0U);
}

TEST(Environment, SetsParametersAndFlags) {
  create_zone_with("AUTO_COLLECTION_THRESHOLD", "12345");
  EXPECT_EQ(parameters().collection_threshold, 12345U);
  create_zone_with("AUTO_COLLECTION_RATIO", "7");
  EXPECT_EQ(parameters().full_vs_gen_frequency, 7U);
  create_zone_with("AUTO_PLAIN_STORES", "1");
  EXPECT_EQ(auto_zone_get_flags(zone), AUTO_ZONE_PLAIN_STORES);
  create_zone_with("AUTO_CHECK", "1");
  EXPECT_EQ(auto_zone_get_flags(zone), AUTO_ZONE_CHECKING);
  create_zone_with("AUTO_STRESS", "1");
  EXPECT_EQ(auto_zone_get_flags(zone), AUTO_ZONE_STRESS);
}

TEST(Environment, SetsTheLogMask) {
  const std::pair<const char*, auto_log_mask_t> options[] = {
      {"AUTO_LOG_COLLECTIONS", AUTO_LOG_COLLECTIONS},
      {"AUTO_LOG_TIMINGS", AUTO_LOG_TIMINGS},
      {"AUTO_LOG_REGIONS", AUTO_LOG_REGIONS},
      {"AUTO_LOG_UNUSUAL", AUTO_LOG_UNUSUAL},
      {"AUTO_LOG_WEAK", AUTO_LOG_WEAK},
      {"AUTO_LOG_ALL", AUTO_LOG_ALL}};
  for (const auto& [name, mask] : options) {
    create_zone_with(name, "1");
    EXPECT_EQ(parameters().log, mask) << name;
  }
}

TEST(Environment, CanTurnOffLocalBlocks) {
  create_zone_with("AUTO_USE_TLC", "no");
  EXPECT_FALSE(is_local(allocate()));
}

TEST(Environment, LimitsTheHeap) {
  create_zone_with("AUTO_HEAP_LIMIT", "8M");
  EXPECT_NE(allocate(4 << 20), nullptr);
  EXPECT_EQ(allocate(9 << 20), nullptr);
}

TEST(Environment, LimitsTheRoundsOfAnExhaustiveCollection) {
  const auto rounds_with_limit = [](const char* limit) {
    create_zone_with("AUTO_EXHAUSTIVE_COLLECTION_LIMIT", limit);
    finalize_with([](void** object) { auto_zone_release(zone, *object); });
    apart([] {
      void** last = allocate(32, AUTO_OBJECT_UNSCANNED);
      for (int i = 0; i < 19; ++i) {
        last = static_cast<void**>(*last = allocate_retained(32, AUTO_OBJECT_UNSCANNED));
      }
    });
    collect(AUTO_COLLECT_EXHAUSTIVE_COLLECTION);
    return 20 - statistics().malloc_statistics.blocks_in_use;
  };
  EXPECT_EQ(rounds_with_limit("3"), 3U);
  EXPECT_EQ(rounds_with_limit("0"), 20U);
}

TEST(Environment, PoisonsFreedBlocks) {
  for (const char* name : {"AUTO_DIRTY_ALL_DELETED", "MallocScribble", "AUTO_STRESS"}) {
    create_zone_with(name, "1");
    for (bool locally : {true, false}) {
      void* neighbour = allocate(64);  // Keeps the page in use.
      const Hidden block = unreferenced(64);
      locally ? collect_locally() : collect();
      apart([&] { EXPECT_EQ(std::count(block.get<char>(), block.get<char>() + 64, 0x55), 64); });
      keep(neighbour);
    }
  }
}

TEST(Environment, PutsAGuardAfterALargeBlock) {
  create_zone_with("AUTO_USE_GUARDS", "1");
  void* block = allocate(kLargeBytes);
  allocate(kLargeBytes);
  auto* end = static_cast<volatile char*>(inside(block, auto_zone_size(zone, block)));
  end[-1] = 1;
  EXPECT_DEATH(end[0] = 1, "");
}

TEST(Environment, EachLogTopicHasSomethingToSay) {
  for (const char* topic : {"AUTO_LOG_REGIONS", "AUTO_LOG_UNUSUAL", "AUTO_LOG_WEAK"}) {
    create_zone_with(topic, "1");
    auto** slot = const_cast<const void**>(allocate_retained(16, AUTO_MEMORY_ALL_WEAK_POINTERS));
    const std::string log = log_of([&] {
      apart([&] { auto_assign_weak_reference(zone, allocate(kLargeBytes), slot, nullptr); });
      allocate(SIZE_MAX);
      collect();
    });
    EXPECT_NE(log, "") << topic;
  }
}

TEST(AllocationLog, GoesToAFileOnlyWhileItIsOn) {
  create_zone(0);
  EXPECT_FALSE(auto_set_allocation_log_file("/dev/null/log"));
  EXPECT_EQ(errno, ENOTDIR);

  const std::string path = testing::TempDir() + "allocation-log-" + std::to_string(getpid());
  ASSERT_TRUE(auto_set_allocation_log_file(path.c_str()));
  allocate(11);
  auto_set_allocation_log(1);
  for (int i = 0; i < 5000; ++i) allocate(22);  // More than a page of the log.
  void* last = allocate(33);
  auto_set_allocation_log(0);
  allocate(44);
  EXPECT_TRUE(auto_set_allocation_log_file(nullptr));

  std::ifstream file(path);
  std::vector<std::size_t> sizes;
  void* block = nullptr;
  for (std::string line; std::getline(file, line);) {
    int thread = 0;
    std::size_t size = 0;
    void* site = nullptr;
    if (std::sscanf(line.c_str(), "%d %p %zu %p", &thread, &block, &size, &site) != 4) continue;
    ASSERT_EQ(thread, gettid());
    sizes.push_back(size);
  }
  unlink(path.c_str());
  std::vector<std::size_t> expected(5000, 22);
  expected.push_back(33);
  EXPECT_EQ(sizes, expected);
  EXPECT_EQ(block, last);
}

TEST(Environment, StressCollectsOften) {
  create_zone_with("AUTO_STRESS", "1");
  for (int i = 0; i < 5000; ++i) auto_zone_share(zone, allocate(64));
  wait_for_collector();
  EXPECT_GT(heap_collections(), 0U);
}

TEST(Environment, LogsReferenceCounts) {
  create_zone_with("AUTO_REFERENCE_COUNT_LOGGING", "1");
  EXPECT_NE(log_of([] { auto_zone_retain(zone, allocate()); }), "");
}

TEST(Environment, CheckingModeAbortsOnAMissedBarrier) {
  const auto miss_a_barrier = [] {
    create_zone_with("AUTO_CHECK", "1");
    void** old = allocate_retained();
    collect();
    apart([&] { *old = allocate(); });
    collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
  };
  EXPECT_DEATH(miss_a_barrier(), "libauto: .*barrier");
}

TEST(Environment, PlainStoresHideAMissedBarrier) {
  create_zone_with("AUTO_PLAIN_STORES", "1");
  void** old = allocate_retained();
  collect();
  const Hidden young = apart([&] { return *old = allocate(); });
  collect_locally();
  EXPECT_TRUE(survives(young, AUTO_COLLECT_GENERATIONAL_COLLECTION));
}

}  // namespace
}  // namespace zone_test
