// Running out of memory, and sizes that could never fit.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "autogc/autogc.h"
#include "tests/libauto/process/busy_threads.h"

namespace zone_test {
namespace {

constexpr std::size_t kMiB = 1 << 20;

// Allocates a list until that fails, checks it, drops it, and returns its bytes.
std::size_t fill_heap(std::size_t block_bytes) {
  return apart([&] {
    void** head = nullptr;
    std::size_t length = 0;
    while (void** node = allocate(block_bytes)) {
      node[1] = unhide(++length);
      store(node, head);
      head = node;
    }
    collect();
    EXPECT_TRUE(is_whole_list(head, length));
    return length * block_bytes;
  });
}

void limit_address_space(std::size_t more_bytes) {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  const rlimit limit = {pages * static_cast<std::size_t>(getpagesize()) + more_bytes,
                        RLIM_INFINITY};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

using Limits = EitherZone;
RUN_IN_EITHER_ZONE(Limits);

TEST_P(Limits, AtTheHeapLimitAllocationFailsAndTheHeapStaysUsable) {
  auto_zone_set_heap_limit(zone, 8 * kMiB);
  for (std::size_t size : {std::size_t{32}, kLargeBytes, std::size_t{4096}, std::size_t{64}}) {
    const std::size_t bytes = fill_heap(size);
    EXPECT_LE(bytes, 8 * kMiB) << size;
    EXPECT_GE(bytes, 7 * kMiB) << size;
  }
  auto_zone_set_heap_limit(zone, 0);
  EXPECT_NE(allocate(16 * kMiB), nullptr);
}

TEST_P(Limits, GarbageNeverMakesAllocationFail) {
  static std::atomic<int> finalized;
  finalize_with([](void**) { ++finalized; });
  auto_collection_parameters(zone)->collection_threshold = SIZE_MAX;  // Only the limit collects.
  auto_zone_set_heap_limit(zone, 4 * kMiB);
  const auto make_garbage = [] {
    auto_zone_register_thread(zone);
    for (int i = 0; i < 20'000; ++i) {
      void* block = allocate(i % 100 == 0 ? kLargeBytes : 1000, i % 2 * AUTO_OBJECT);
      ASSERT_NE(block, nullptr) << i;
      if (i % 3 == 0) auto_zone_share(zone, block);
    }
  };
  std::thread other(make_garbage);
  make_garbage();
  other.join();
  EXPECT_GT(finalized, 0);
}

TEST_P(Limits, TheCppApiThrowsAndCanGoOn) {
  struct Node {
    autogc::Member<Node> next;
    char padding[1000];
  };
  auto_zone_set_heap_limit(zone, 4 * kMiB);
  for (int round = 0; round < 2; ++round) {
    const int made = apart([] {
      int count = 0;
      try {
        for (Node* head = nullptr;; ++count) head = autogc::make_in<Node>(zone, head);
      } catch (const std::bad_alloc&) {
        return count;
      }
    });
    EXPECT_GT(made, 3000);
  }
  auto numbers = autogc::Array<long>::in_zone(zone);
  EXPECT_THROW(for (long i = 0;; ++i) numbers.push_back(i), std::bad_alloc);
  EXPECT_EQ(numbers.back() + 1, static_cast<long>(numbers.size()));
}

TEST_P(Limits, SizesThatOverflowAreRefused) {
  auto_type_t type = {"Huge", nullptr, 0, 0};
  void* block = allocate_retained();
  void* batch[2];
  for (std::size_t size : {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX - 8191, SIZE_MAX / 2 + 1,
                           std::size_t{1} << 48, (std::size_t{1} << 45) + 16}) {
    SCOPED_TRACE(size);
    EXPECT_EQ(allocate(size), nullptr);
    EXPECT_EQ(auto_zone_malloc(zone, size), nullptr);
    EXPECT_EQ(auto_zone_realloc(zone, block, size), nullptr);
    EXPECT_EQ(auto_zone_allocate_typed(zone, size, 16, AUTO_MEMORY_SCANNED, &type), nullptr);
    EXPECT_EQ(auto_zone_allocate_typed(zone, size, 8192, AUTO_MEMORY_SCANNED, &type), nullptr);
    EXPECT_EQ(auto_zone_batch_allocate(zone, size, AUTO_MEMORY_SCANNED, false, true, batch, 2), 0U);
  }
  EXPECT_TRUE(survives(Hidden(block)));
}

struct AddressSpace : EitherZone {
  void SetUp() override {}
};
RUN_IN_EITHER_ZONE(AddressSpace);

TEST_P(AddressSpace, UnderALimitAllocationFailsAndTheHeapStaysUsable) {
  limit_address_space(200 * kMiB);
  create_zone(flags());
  for (std::size_t size : {std::size_t{1024}, kLargeBytes, std::size_t{256}}) {
    EXPECT_GE(fill_heap(size), 50 * kMiB) << size;
  }
  void* volatile room_for_the_program = std::malloc(4 * kMiB);
  EXPECT_NE(room_for_the_program, nullptr);
  std::free(room_for_the_program);
}

TEST_P(AddressSpace, WithNoneLeftAWideGraphIsStillMarkedWhole) {
  constexpr std::size_t kWidth = 400'000;
  create_zone(flags());
  auto_collector_disable(zone);
  // Each link of the spine leaves a block waiting on the mark stack, whichever slot goes first.
  void** spine = nullptr;
  for (std::size_t i = 0; i < kWidth; ++i) {
    void** link = allocate();
    store(&link[0], make_list(2));
    store(&link[1], spine);
    store(&link[2], make_list(2));
    spine = link;
  }
  const Hidden garbage = unreferenced();
  auto_collector_reenable(zone);
  limit_address_space(256 << 10);
  collect();
  EXPECT_FALSE(is_alive(garbage));
  EXPECT_EQ(statistics().malloc_statistics.blocks_in_use, 5 * kWidth);
  keep(spine);
}

// Half of a stale pointer and a small integer make a word that points there.
TEST(HeapPlacement, KeepsAwayFromMultiplesOfFourGibibytes) {
  for (std::size_t padding = 0; padding < 4096 * kMiB; padding += 256 * kMiB) {
    const pid_t child = fork();
    if (child == 0) {
      // Wider than any gap between the libraries, so that it moves the next large mapping down.
      if (mmap(nullptr, 8192 * kMiB + padding, PROT_NONE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
        _exit(2);
      const auto place =
          static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(autogc::make<int>()));
      _exit(place > 32 * kMiB && place < 3072 * kMiB ? 0 : 1);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0) << padding / kMiB;
  }
}

TEST(AddressSpaceForNoHeap, GivesNoZoneAndSaysWhy) {
  limit_address_space(kMiB);
  const std::string log = log_of([] { EXPECT_EQ(auto_zone_create("no room"), nullptr); });
  EXPECT_NE(log.find("ulimit -v"), std::string::npos) << log;
  log_of([] { EXPECT_THROW(autogc::make<int>(), std::runtime_error); });
}

}  // namespace
}  // namespace zone_test
