// Zones, allocation, queries about blocks, retain counts, and the malloc-like calls.
#include <algorithm>
#include <cstring>
#include <set>

#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {
namespace {

constexpr auto_memory_type_t kEveryType[] = {
    AUTO_MEMORY_SCANNED,     AUTO_MEMORY_UNSCANNED,    AUTO_OBJECT_SCANNED,
    AUTO_OBJECT_UNSCANNED,   AUTO_MEMORY_ALL_POINTERS, AUTO_MEMORY_ALL_WEAK_POINTERS,
    AUTO_OBJECT_ALL_POINTERS};

bool is_filled(const void* block, std::size_t bytes, char byte) {
  const char* begin = static_cast<const char*>(block);
  return std::all_of(begin, begin + bytes, [&](char found) { return found == byte; });
}

TEST(Zones, TheFirstIsRememberedAndTheEleventhRefused) {
  EXPECT_EQ(auto_zone(), nullptr);
  std::set<auto_zone_t*> zones = {zone = auto_zone_create("first")};
  for (int i = 1; i < 10; ++i) zones.insert(auto_zone_create(i == 1 ? nullptr : "later"));
  EXPECT_EQ(zones.size(), 10U);
  EXPECT_FALSE(zones.contains(nullptr));
  EXPECT_EQ(auto_zone_create("eleventh"), nullptr);
  EXPECT_EQ(auto_zone(), zone);
  for (auto_zone_t* each : zones)
    EXPECT_EQ(auto_zone_from_pointer(auto_zone_malloc(each, 8)), each);
}

TEST(Zones, FlagsAreKeptAndUnknownOnesRefused) {
  constexpr std::uint32_t kAll = AUTO_ZONE_PLAIN_STORES | AUTO_ZONE_CHECKING | AUTO_ZONE_STRESS;
  EXPECT_EQ(auto_zone_get_flags(auto_zone_create("barriered")), 0U);
  EXPECT_EQ(auto_zone_get_flags(auto_zone_create_with_flags("all", kAll)), kAll);
  EXPECT_EQ(auto_zone_create_with_flags("unknown", 1U << 20), nullptr);
  EXPECT_NE(auto_zone_create(std::string(1000, 'n').c_str()), nullptr);
}

TEST(Zones, TheDefaultZonesFlagsAreFixedOnceItExists) {
  EXPECT_EQ(auto_zone_get_flags(auto_default_zone()), AUTO_ZONE_PLAIN_STORES);
  EXPECT_FALSE(auto_set_default_zone_flags(0));
  EXPECT_TRUE(auto_set_default_zone_flags(AUTO_ZONE_PLAIN_STORES));
  EXPECT_EQ(auto_default_zone(), auto_default_zone());
}

TEST(Zones, CallsWithoutAZoneWorkBeforeThereIsOne) {
  int local = 0;
  void* slot = nullptr;
  std::uintptr_t weak = 0;
  EXPECT_EQ(auto_zone_from_pointer(nullptr), nullptr);
  EXPECT_EQ(auto_zone_from_pointer(&local), nullptr);
  auto_store(&slot, &local);
  EXPECT_EQ(slot, &local);
  auto_assign_hidden_weak_reference(&local, &weak);
  EXPECT_EQ(auto_read_hidden_weak_reference(&weak), &local);
  auto_assign_hidden_weak_reference(nullptr, &weak);
  auto_zone_checkpoint(nullptr, "not audited");
  EXPECT_FALSE(auto_set_probe_functions(nullptr));
  EXPECT_EQ(auto_zone(), nullptr);
}

using Blocks = EitherZone;
RUN_IN_EITHER_ZONE(Blocks);

TEST_P(Blocks, HaveTheirTypeAndAtLeastTheirSize) {
  for (std::size_t size : {0, 1, 16, 17, 1024, 1025, 2049, 32768, 32769, 131072, 5 << 20}) {
    for (auto_memory_type_t type : kEveryType) {
      SCOPED_TRACE(std::to_string(size) + " bytes of type " + std::to_string(type));
      void* block = allocate(size, type);
      const std::size_t rounded = auto_zone_size(zone, block);
      ASSERT_TRUE(auto_zone_is_valid_pointer(zone, block));
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % 16, 0U);
      EXPECT_GE(rounded, std::max<std::size_t>(size, 1));
      EXPECT_LE(rounded, size + size / 3 + 16);
      EXPECT_EQ(auto_zone_get_layout_type(zone, block), type);
      EXPECT_EQ(auto_zone_retain_count(zone, block), 0U);
      EXPECT_FALSE(auto_zone_is_finalized(zone, block));
      EXPECT_EQ(auto_zone_base_pointer(zone, inside(block, rounded - 1)), block);
      EXPECT_NE(auto_zone_base_pointer(zone, inside(block, rounded)), block);
      EXPECT_EQ(auto_zone_from_pointer(inside(block, rounded - 1)), zone);
    }
  }
}

TEST_P(Blocks, OfEverySmallSizeDoNotOverlap) {
  std::vector<void*> blocks;
  for (std::size_t size = 0; size < 33'000; size += size < 2100 ? 7 : 509) {
    void* block = blocks.emplace_back(allocate_retained(size, AUTO_MEMORY_UNSCANNED));
    ASSERT_GE(auto_zone_size(zone, block), size);
    std::memset(block, static_cast<char>(blocks.size()), auto_zone_size(zone, block));
  }
  char stamp = 0;
  for (void* block : blocks) ASSERT_TRUE(is_filled(block, auto_zone_size(zone, block), ++stamp));
}

TEST_P(Blocks, AreZeroedWithTheirPaddingWhenMemoryIsReused) {
  for (std::size_t size : {std::size_t{20}, std::size_t{1100}, kLargeBytes}) {
    for (auto_memory_type_t type : kEveryType) {
      const bool needs_asking = type == AUTO_MEMORY_UNSCANNED || type == AUTO_OBJECT_UNSCANNED;
      for (int round = 0; round < 3; ++round) {
        for (std::size_t total = 0; total < 40'000; total += size) {
          void* block = auto_zone_allocate_object(zone, size, type, false, needs_asking);
          ASSERT_TRUE(is_filled(block, auto_zone_size(zone, block), 0)) << size << " " << type;
          std::memset(block, 0xa5, auto_zone_size(zone, block));
        }
        round == 0 ? collect_locally() : collect();
      }
    }
  }
}

TEST_P(Blocks, QueriesGiveTheirDefaultsForNonBlocks) {
  for (void* pointer : non_blocks()) {
    SCOPED_TRACE(pointer);
    EXPECT_FALSE(auto_zone_is_valid_pointer(zone, pointer));
    EXPECT_EQ(auto_zone_size(zone, pointer), 0U);
    EXPECT_EQ(auto_zone_get_layout_type(zone, pointer), AUTO_TYPE_UNKNOWN);
    EXPECT_FALSE(auto_zone_is_finalized(zone, pointer));
    EXPECT_EQ(auto_zone_probe_unlocked(zone, pointer), auto_is_not_auto);
    EXPECT_EQ(auto_zone_retain_count(zone, pointer), 0U);
  }
}

TEST_P(Blocks, OnlyAnInteriorPointerAmongNonBlocksHasABase) {
  const std::vector<void*> pointers = non_blocks();
  for (void* pointer : pointers) {
    const void* base = pointer == pointers[1] ? static_cast<char*>(pointer) - 8 : nullptr;
    EXPECT_EQ(auto_zone_base_pointer(zone, pointer), base);
  }
  EXPECT_EQ(auto_zone_from_pointer(pointers[2]), nullptr) << "freed";
  EXPECT_EQ(auto_zone_base_pointer(zone, inside(allocate(), std::size_t{1} << 30)), nullptr);
  EXPECT_EQ(auto_zone_base_pointer(zone, unhide(0)), nullptr);
}

TEST_P(Blocks, ChangesIgnoreNonBlocks) {
  const std::vector<void*> pointers = non_blocks();
  for (void* pointer : pointers) {
    auto_zone_retain(zone, pointer);
    EXPECT_EQ(auto_zone_release(zone, pointer), 0U);
    auto_zone_set_nofinalize(zone, pointer);
    auto_zone_set_scan_exactly(zone, pointer);
    auto_zone_set_unscanned(zone, pointer);
    auto_zone_share(zone, pointer);
    EXPECT_FALSE(auto_zone_is_valid_pointer(zone, pointer));
  }
  void* enclosing = static_cast<char*>(pointers[1]) - 8;
  EXPECT_EQ(auto_zone_get_layout_type(zone, enclosing), AUTO_MEMORY_SCANNED);
  EXPECT_EQ(auto_zone_retain_count(zone, enclosing), 1U);
  EXPECT_EQ(auto_zone_retain_count(auto_zone_from_pointer(pointers.back()), pointers.back()), 1U);
}

TEST_P(Blocks, ChangeTheirType) {
  for (std::size_t size : {std::size_t{32}, kLargeBytes}) {
    const auto after = [&](auto_memory_type_t type, void (*change)(auto_zone_t*, void*)) {
      void* block = allocate(size, type);
      change(zone, block);
      return auto_zone_get_layout_type(zone, block);
    };
    EXPECT_EQ(after(AUTO_OBJECT_SCANNED, auto_zone_set_nofinalize), AUTO_MEMORY_SCANNED);
    EXPECT_EQ(after(AUTO_OBJECT_UNSCANNED, auto_zone_set_nofinalize), AUTO_MEMORY_UNSCANNED);
    EXPECT_EQ(after(AUTO_OBJECT_SCANNED, auto_zone_set_unscanned), AUTO_OBJECT_UNSCANNED);
    EXPECT_EQ(after(AUTO_OBJECT_SCANNED, auto_zone_set_scan_exactly), AUTO_OBJECT_ALL_POINTERS);
    EXPECT_EQ(after(AUTO_MEMORY_UNSCANNED, auto_zone_set_scan_exactly), AUTO_MEMORY_UNSCANNED);
  }
}

TEST_P(Blocks, KeepTheirReferentsOnlyIfScanned) {
  for (std::size_t size : {std::size_t{32}, kLargeBytes}) {
    for (auto_memory_type_t type : kEveryType) {
      void** holder = allocate_retained(size, type);
      const Hidden held = store_new(&holder[size / 8 - 1]);
      EXPECT_EQ(survives(held), (type & AUTO_UNSCANNED) == 0) << size << " " << type;
      auto_zone_set_unscanned(zone, holder);
      EXPECT_FALSE(survives(held));
    }
  }
}

TEST_P(Blocks, LiveWhileRetained) {
  for (std::size_t size : {std::size_t{32}, kLargeBytes}) {
    const Hidden block = apart([&] { return allocate_retained(size); });
    apart([&] {
      for (int i = 1; i < 70'000; ++i) auto_zone_retain(zone, block.get());
      ASSERT_EQ(auto_zone_retain_count(zone, block.get()), 70'000U);
      for (unsigned left = 69'999; left > 0; --left) {
        ASSERT_EQ(auto_zone_release(zone, block.get()), left);
      }
    });
    EXPECT_TRUE(survives(block, AUTO_COLLECT_GENERATIONAL_COLLECTION));
    EXPECT_TRUE(survives(block));
    EXPECT_EQ(apart([&] { return auto_zone_release(zone, block.get()); }), 0U);
    EXPECT_FALSE(survives(block));
  }
}

TEST_P(Blocks, ReleasingBelowZeroIsReportedAndChangesNothing) {
  void* block = allocate();
  EXPECT_NE(log_of([&] { EXPECT_EQ(auto_zone_release(zone, block), ~0U); }), "");
  EXPECT_EQ(auto_zone_retain_count(zone, block), 0U);
}

TEST_P(Blocks, TheReferenceLoggerSeesEachRetainAndRelease) {
  static std::string events;
  static void* block;
  block = allocate();
  __auto_reference_logger = [](std::uint32_t event, void* subject, std::uintptr_t count) {
    EXPECT_EQ(subject, block);
    EXPECT_EQ(auto_zone_retain_count(zone, subject), count);
    events += std::to_string(event) + ":" + std::to_string(count) + " ";
  };
  auto_zone_retain(zone, block);
  auto_zone_retain(zone, block);
  auto_zone_release(zone, block);
  auto_zone_retain(zone, nullptr);
  EXPECT_EQ(events, "14:1 14:2 15:1 ");
}

TEST_P(Blocks, ComeInBatches) {
  void* results[300] = {};
  for (bool retained : {true, false}) {
    const unsigned made =
        auto_zone_batch_allocate(zone, 40, AUTO_OBJECT_SCANNED, retained, true, results, 299);
    ASSERT_GT(made, 0U);
    ASSERT_LE(made, 299U);
    EXPECT_EQ(results[299], nullptr);
    EXPECT_EQ(std::set<void*>(results, results + made).size(), made);
    collect();
    for (unsigned i = 0; i < made; ++i) {
      ASSERT_GE(auto_zone_size(zone, results[i]), 40U);
      EXPECT_TRUE(is_filled(results[i], 40, 0));
      EXPECT_EQ(auto_zone_get_layout_type(zone, results[i]), AUTO_OBJECT_SCANNED);
      EXPECT_EQ(auto_zone_retain_count(zone, results[i]), retained ? 1U : 0U);
    }
  }
  EXPECT_EQ(auto_zone_batch_allocate(zone, 40, AUTO_MEMORY_SCANNED, false, true, results, 0), 0U);
  EXPECT_EQ(auto_zone_batch_allocate(zone, kLargeBytes, 0, false, true, results, 2), 0U);
}

TEST_P(Blocks, ACopyHasTheSameTypeSizeAndContents) {
  for (std::size_t size : {std::size_t{48}, kLargeBytes}) {
    for (unsigned count : {0, 1, 2}) {
      void* original = allocate(size, AUTO_MEMORY_UNSCANNED);
      std::memset(original, 7, size);
      for (unsigned i = 0; i < count; ++i) auto_zone_retain(zone, original);
      void* copy = auto_zone_create_copy(zone, original);
      ASSERT_NE(copy, original);
      ASSERT_EQ(auto_zone_size(zone, copy), auto_zone_size(zone, original));
      EXPECT_TRUE(is_filled(copy, size, 7));
      EXPECT_EQ(auto_zone_get_layout_type(zone, copy), AUTO_MEMORY_UNSCANNED);
      EXPECT_EQ(auto_zone_retain_count(zone, copy), count == 1 ? 1U : 0U);
    }
  }
}

TEST_P(Blocks, OnlyMemoryBlocksAndMallocMemoryCanBeCopied) {
  void* object = allocate(32, AUTO_OBJECT_SCANNED);
  EXPECT_NE(log_of([&] { EXPECT_EQ(auto_zone_create_copy(zone, object), nullptr); }), "");

  char* text = strdup("from malloc");
  void* copy = auto_zone_create_copy(zone, text);
  EXPECT_STREQ(static_cast<char*>(copy), text);
  EXPECT_EQ(auto_zone_get_layout_type(zone, copy), AUTO_MEMORY_UNSCANNED);
  std::free(text);

  std::vector<void*> others = non_blocks();
  others[4] = &others;  // The stack, in place of malloc memory.
  for (void* pointer : others) EXPECT_EQ(auto_zone_create_copy(zone, pointer), nullptr) << pointer;
}

TEST_P(Blocks, MallocAndFree) {
  for (std::size_t size : {std::size_t{0}, std::size_t{100}, kLargeBytes}) {
    const Hidden block = apart([&] { return auto_zone_malloc(zone, size); });
    ASSERT_TRUE(survives(block));
    EXPECT_EQ(auto_zone_get_layout_type(zone, block.get()), AUTO_MEMORY_UNSCANNED);
    EXPECT_EQ(auto_zone_retain_count(zone, block.get()), 1U);
    EXPECT_EQ(log_of([&] { auto_zone_free(zone, block.get()); }), "");
    EXPECT_FALSE(is_alive(block));
  }
}

TEST_P(Blocks, FreeNeedsACountOfOneAndNeverFinalizes) {
  finalize_with([](void**) { ADD_FAILURE() << "finalized"; });
  void* block = allocate(32, AUTO_OBJECT_SCANNED);
  for (int count : {0, 2}) {
    for (int i = 0; i < count; ++i) auto_zone_retain(zone, block);
    EXPECT_NE(log_of([&] { auto_zone_free(zone, block); }), "");
    EXPECT_TRUE(auto_zone_is_valid_pointer(zone, block));
  }
  auto_zone_release(zone, block);
  auto_zone_free(zone, block);
  EXPECT_FALSE(auto_zone_is_valid_pointer(zone, block));
  collect();
}

TEST_P(Blocks, FreeAndReallocLeaveNonBlocksAlone) {
  EXPECT_EQ(log_of([] { auto_zone_free(zone, nullptr); }), "");
  const std::vector<void*> pointers = non_blocks();
  for (void* pointer : pointers) {
    if (pointer == nullptr) continue;
    EXPECT_NE(log_of([&] { auto_zone_free(zone, pointer); }), "") << pointer;
    log_of([&] { EXPECT_EQ(auto_zone_realloc(zone, pointer, 64), nullptr) << pointer; });
  }
  EXPECT_NE(auto_zone_from_pointer(pointers[1]), nullptr);
  EXPECT_NE(auto_zone_from_pointer(pointers.back()), nullptr);
}

TEST_P(Blocks, ReallocKeepsTypeAndContentsAndMovesOneRetain) {
  EXPECT_EQ(auto_zone_retain_count(zone, auto_zone_realloc(zone, nullptr, 10)), 1U);
  for (unsigned count : {0, 1, 3}) {
    void* block = allocate(32, AUTO_MEMORY_ALL_POINTERS);
    std::memset(block, 7, 32);
    for (unsigned i = 0; i < count; ++i) auto_zone_retain(zone, block);
    void* grown = auto_zone_realloc(zone, block, kLargeBytes);
    ASSERT_GE(auto_zone_size(zone, grown), kLargeBytes);
    EXPECT_TRUE(is_filled(grown, 32, 7) && is_filled(inside(grown, 32), kLargeBytes - 32, 0));
    EXPECT_EQ(auto_zone_get_layout_type(zone, grown), AUTO_MEMORY_ALL_POINTERS);
    EXPECT_EQ(auto_zone_retain_count(zone, grown), std::min(count, 1U));
    EXPECT_EQ(auto_zone_retain_count(zone, block), std::max(count, 1U) - 1);

    EXPECT_EQ(auto_zone_realloc(zone, grown, SIZE_MAX), nullptr);
    EXPECT_EQ(auto_zone_retain_count(zone, grown), std::min(count, 1U));
    void* shrunk = auto_zone_realloc(zone, grown, 10);
    EXPECT_TRUE(is_filled(shrunk, 10, 7));
    EXPECT_EQ(auto_zone_retain_count(zone, shrunk), std::min(count, 1U));
  }
}

TEST_P(Blocks, ShrinkingDropsTheReferencesThatWereCutOff) {
  void** holder = allocate_retained(64);
  const Hidden kept = store_new(&holder[0]);
  const Hidden cut_off = store_new(&holder[7]);
  apart([&] { return auto_zone_realloc(zone, holder, 56); });
  EXPECT_TRUE(survives(kept));
  EXPECT_FALSE(is_alive(cut_off));
}

TEST_P(Blocks, TypedOnesAreAlignedZeroedAndFinalizedByTheirType) {
  static int finalized;
  static auto_type_t type = {"Typed", [](void*) { ++finalized; }, 0, 0};
  finalize_with([](void**) { ADD_FAILURE() << "a typed block went to batch_invalidate"; });
  const int objects = apart([] {
    int made = 0;
    for (std::size_t alignment = 1; alignment <= 8192; alignment *= 2) {
      for (std::size_t size : {0, 1, 48, 48, 48, 1100, 9000, 9000, 40'000}) {
        void* block = auto_zone_allocate_typed(zone, size, alignment, AUTO_OBJECT_UNSCANNED, &type);
        EXPECT_TRUE(auto_zone_is_valid_pointer(zone, block));
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0U) << size;
        EXPECT_TRUE(is_filled(block, size, 0));
        std::memset(block, 1, size);
        ++made;
      }
    }
    auto_zone_allocate_typed(zone, 16, 16, AUTO_MEMORY_SCANNED, &type);  // Not an object.
    return made;
  });
  EXPECT_NE(type.id, 0U);
  collect();
  EXPECT_EQ(finalized, objects);
  for (std::size_t alignment : {0, 3, 24, 16384}) {
    EXPECT_EQ(auto_zone_allocate_typed(zone, 16, alignment, 0, &type), nullptr) << alignment;
  }
}

}  // namespace
}  // namespace zone_test
