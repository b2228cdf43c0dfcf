// What keeps a block alive: stacks, barriers, root slots, data segments, and layouts.
#include <cstring>
#include <memory>
#include <thread>

#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {
namespace {

void* global_slots[4];

std::unique_ptr<void* []> malloc_slots() { return std::make_unique<void*[]>(4); }

void** old_block(std::size_t bytes = 32) {
  void** block = allocate_retained(bytes);
  for (int i = 0; i < 6; ++i) collect();
  return block;
}

using Roots = EitherZone;
RUN_IN_EITHER_ZONE(Roots);

TEST_P(Roots, AnInteriorPointerHoldsItsBlockFromAnywhere) {
  for (std::size_t size : {std::size_t{64}, kLargeBytes}) {
    const auto last_byte = [&] { return inside(allocate(size), size - 1); };
    const auto root = malloc_slots();
    void** exact = allocate_retained(32, AUTO_MEMORY_ALL_POINTERS);
    void* volatile on_stack = nullptr;
    const Hidden held[] = {
        apart([&] { return on_stack = last_byte(), on_stack; }),
        apart([&] { return store(exact, last_byte()), *exact; }),
        apart([&] { return auto_zone_add_root(zone, &root[0], last_byte()), root[0]; }),
    };
    collect_locally();
    collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
    for (Hidden block : held) EXPECT_TRUE(survives(block));
    on_stack = *exact = nullptr;
    auto_zone_remove_root(zone, &root[0]);
    for (Hidden block : held) EXPECT_FALSE(survives(block));
  }
}

TEST_P(Roots, CyclesAreCollected) {
  const Hidden first = unreferenced();
  const Hidden second = apart([&] {
    void** block = allocate();
    store(block, first.get());
    store(first.get(), block);
    return block;
  });
  EXPECT_FALSE(survives(first));
  EXPECT_FALSE(is_alive(second));
}

TEST_P(Roots, APointerFromAnotherZoneHoldsNothing) {
  auto_zone_t* other = auto_zone_create_with_flags("other", flags());
  void* holder = auto_zone_allocate_object(other, 32, AUTO_MEMORY_SCANNED, true, true);
  const Hidden block = apart([&] {
    void* value = allocate();
    auto_store(holder, value);
    return value;
  });
  EXPECT_FALSE(survives(block));
  auto_collect(other, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
  EXPECT_TRUE(auto_zone_is_valid_pointer(other, holder));
}

TEST_P(Roots, GlobalDataIsScannedOnlyInAPlainZone) {
  const Hidden block = apart([] { return global_slots[0] = allocate(); });
  keep(global_slots);
  EXPECT_EQ(survives(block), is_plain());
}

TEST_P(Roots, TheBarrierAlwaysStoresAndSaysWhetherTheValueIsHeld) {
  void** holder = allocate();
  void* value = allocate();
  void* on_stack = nullptr;
  const auto foreign = malloc_slots();
  EXPECT_TRUE(store(&holder[1], value));
  EXPECT_TRUE(store(&on_stack, value));
  EXPECT_FALSE(store(&foreign[0], value));
  EXPECT_FALSE(store(&foreign[1], inside(value)));
  EXPECT_EQ(auto_zone_strong_read_barrier(zone, &holder[1]), value);
  EXPECT_EQ(on_stack, value);
  EXPECT_EQ(foreign[0], value);
  EXPECT_EQ(foreign[1], inside(value));
  for (void* pointer : non_blocks()) {
    if (auto_zone_base_pointer(zone, pointer) != nullptr) continue;
    EXPECT_TRUE(store(&foreign[0], pointer));
    EXPECT_TRUE(store(&holder[0], pointer));
    EXPECT_EQ(foreign[0], pointer);
    EXPECT_EQ(holder[0], pointer);
  }
}

TEST_P(Roots, AGenerationalCollectionSeesEveryKindOfBarrier) {
  const std::vector<void (*)(void**, void*)> barriers = {
      [](void** slot, void* value) { store(slot, value); },
      [](void** slot, void* value) { auto_store(slot, value); },
      [](void** slot, void* value) { auto_store_slowly(slot, value); },
      [](void** slot, void* value) { auto_zone_root_write_barrier(zone, slot, value); },
      [](void** slot, void* value) { auto_zone_write_barrier_memmove(zone, slot, &value, 8); },
      [](void** slot, void* value) {
        auto_zone_atomicCompareAndSwap(zone, nullptr, value, slot, false, true);
      },
      [](void** slot, void* value) {
        auto_zone_atomicCompareAndSwapPtr(zone, nullptr, value, slot, false);
      },
  };
  for (std::size_t size : {std::size_t{32}, std::size_t{4000}, kLargeBytes}) {
    void** slot = old_block(size) + size / 8 - 1;
    for (std::size_t i = 0; i < barriers.size(); ++i) {
      const Hidden young = apart([&] { return barriers[i](slot, allocate()), *slot; });
      collect_locally();
      EXPECT_TRUE(survives(young, AUTO_COLLECT_GENERATIONAL_COLLECTION)) << size << " " << i;
      EXPECT_TRUE(survives(young, AUTO_COLLECT_GENERATIONAL_COLLECTION)) << size << " " << i;
      *slot = nullptr;
      EXPECT_FALSE(survives(young)) << size << " " << i;
    }
  }
}

TEST_P(Roots, CopyAndReallocUseTheBarrier) {
  const std::vector<void* (*)(void*)> copiers = {
      [](void* block) { return auto_zone_create_copy(zone, block); },
      [](void* block) { return auto_zone_realloc(zone, block, 64); },
      [](void* block) { return auto_zone_realloc(zone, block, kLargeBytes); },
  };
  for (auto copier : copiers) {
    const Hidden held = apart([&] {
      void** original = allocate();
      store(original, allocate());
      auto** copy = static_cast<void**>(copier(original));
      auto_zone_retain(zone, copy);
      return *copy;
    });
    collect_locally();
    EXPECT_TRUE(survives(held, AUTO_COLLECT_GENERATIONAL_COLLECTION));
    EXPECT_TRUE(survives(held));
  }
}

TEST_P(Roots, MemmoveCopiesLikeMemmove) {
  for (auto_memory_type_t type : {AUTO_MEMORY_SCANNED, AUTO_MEMORY_UNSCANNED}) {
    char* block = reinterpret_cast<char*>(allocate(2048, type));
    char expected[2048];
    for (int i = 0; i < 2048; ++i) block[i] = expected[i] = static_cast<char>(i * 7);
    const std::size_t moves[][3] = {{8, 0, 2040}, {0, 8, 2040}, {3, 1, 1001},
                                    {1, 6, 5},    {16, 16, 64}, {2047, 0, 0}};
    for (const auto& [to, from, size] : moves) {
      EXPECT_EQ(auto_zone_write_barrier_memmove(zone, block + to, block + from, size), block + to);
      std::memmove(expected + to, expected + from, size);
      ASSERT_EQ(std::memcmp(block, expected, 2048), 0) << to << " " << from << " " << size;
    }
    char on_stack[2048];
    auto_zone_write_barrier_memmove(zone, on_stack, block, 2048);
    EXPECT_EQ(std::memcmp(on_stack, expected, 2048), 0);
  }
  EXPECT_EQ(auto_zone_write_barrier_memmove(zone, nullptr, nullptr, 0), nullptr);
}

TEST_P(Roots, MemmoveWithinAnOldBlockMovesItsYoungReferencesToo) {
  void** array = old_block(8192);
  const Hidden young = store_new(&array[0]);
  apart([&] { auto_zone_write_barrier_memmove(zone, array + 1000, array, 16); });
  array[0] = nullptr;
  EXPECT_TRUE(survives(young, AUTO_COLLECT_GENERATIONAL_COLLECTION));
}

TEST_P(Roots, MemmovePastTheEndOfAScannedBlockIsFatal) {
  const char source[64] = {};
  void* block = allocate(32);
  EXPECT_DEATH(auto_zone_write_barrier_memmove(zone, inside(block), source, 32), "libauto: ");
}

TEST_F(BarrieredZone, MemmoveIntoGlobalDataIsReportedAndStillCopies) {
  void** source = allocate();
  store(source, allocate());
  EXPECT_NE(log_of([&] { auto_zone_write_barrier_memmove(zone, global_slots, source, 8); }), "");
  EXPECT_EQ(global_slots[0], *source);
}

TEST_P(Roots, CompareAndSwapStoresOnlyOverTheExpectedValue) {
  void** holder = allocate();
  void* first = allocate();
  void* second = allocate();
  EXPECT_TRUE(auto_zone_atomicCompareAndSwap(zone, nullptr, first, holder, false, false));
  EXPECT_FALSE(auto_zone_atomicCompareAndSwap(zone, nullptr, second, holder, false, true));
  EXPECT_FALSE(auto_zone_atomicCompareAndSwapPtr(zone, second, second, holder, true));
  EXPECT_EQ(*holder, first);
  for (void* pointer : non_blocks()) {
    EXPECT_TRUE(auto_zone_atomicCompareAndSwapPtr(zone, *holder, pointer, holder, true));
    EXPECT_EQ(*holder, pointer);
  }
}

TEST_P(Roots, CompareAndSwapRootsAGlobalSlotEvenWhenItFails) {
  const auto slots = malloc_slots();
  const Hidden block = apart([&] {
    void* value = slots[0] = allocate();
    auto_zone_share(zone, value);
    EXPECT_FALSE(auto_zone_atomicCompareAndSwap(zone, nullptr, allocate(), &slots[0], true, true));
    return slots[0];
  });
  const Hidden in_data = apart([] {
    auto_zone_atomicCompareAndSwapPtr(zone, nullptr, allocate(), &global_slots[0], true);
    return global_slots[0];
  });
  const Hidden elsewhere = apart([&] {
    auto_zone_atomicCompareAndSwapPtr(zone, nullptr, allocate(), &slots[1], true);
    return slots[1];
  });
  EXPECT_TRUE(survives(block));
  EXPECT_TRUE(is_alive(in_data));
  EXPECT_FALSE(is_alive(elsewhere));
  auto_zone_remove_root(zone, &slots[0]);
}

TEST_P(Roots, CompareAndSwapIsAtomicAcrossThreads) {
  void** head = allocate_retained();
  const auto push_many = [&] {
    auto_zone_register_thread(zone);
    for (int i = 0; i < 20'000; ++i) {
      void** node = allocate();
      do {
        store(node, auto_zone_strong_read_barrier(zone, head));
      } while (!auto_zone_atomicCompareAndSwapPtr(zone, *node, node, head, true));
      if (i % 5000 == 0) auto_zone_collect(zone, AUTO_ZONE_COLLECT_RATIO_COLLECTION);
    }
  };
  std::thread other(push_many);
  push_many();
  other.join();
  collect();
  int length = 0;
  for (void* node = *head; auto_zone_is_valid_pointer(zone, node); ++length) {
    node = *static_cast<void**>(node);
  }
  EXPECT_EQ(length, 40'000);
}

TEST_P(Roots, ASlotIsARootFromAddingUntilRemoval) {
  const auto slots = malloc_slots();
  const auto add_new = [&] { return auto_zone_add_root(zone, &slots[0], allocate()), slots[0]; };
  const Hidden first = apart(add_new);
  EXPECT_TRUE(survives(first));
  const Hidden second = apart(add_new);
  EXPECT_FALSE(survives(first));
  EXPECT_TRUE(is_alive(second));
  auto_zone_remove_root(zone, &slots[0]);  // Once is enough: adding does not count.
  EXPECT_EQ(apart([&] { return slots[0]; }), second);
  EXPECT_FALSE(survives(second));
  auto_zone_remove_root(zone, &slots[0]);
  auto_zone_remove_root(zone, nullptr);
}

TEST_P(Roots, ASlotAddedWithANonBlockIsARootToo) {
  for (void* pointer : non_blocks()) {
    const auto slots = malloc_slots();
    auto_zone_add_root(zone, &slots[0], pointer);
    EXPECT_EQ(slots[0], pointer);
    collect();
    const Hidden block = store_new(&slots[0]);
    EXPECT_TRUE(survives(block));
    auto_zone_remove_root(zone, &slots[0]);
  }
}

TEST_P(Roots, TheRootBarrierRootsOnlySlotsInDataSegments) {
  const auto segment = malloc_slots();
  const auto foreign = malloc_slots();
  const auto write_new = [](void** slot) {
    return apart([&] { return auto_zone_root_write_barrier(zone, slot, allocate()), *slot; });
  };
  auto_zone_register_datasegment(zone, segment.get(), 16);
  const Hidden in_module = write_new(&global_slots[0]);
  const Hidden in_segment = write_new(&segment[0]);
  const Hidden past_segment = write_new(&segment[2]);
  const Hidden in_malloc = write_new(&foreign[0]);
  const Hidden without_barrier = apart([&] { return segment[1] = allocate(); });
  ASSERT_NE(in_malloc, Hidden()) << "it always stores";
  EXPECT_TRUE(survives(in_module));
  EXPECT_TRUE(is_alive(in_segment));
  EXPECT_FALSE(is_alive(past_segment));
  EXPECT_FALSE(is_alive(in_malloc));
  EXPECT_FALSE(is_alive(without_barrier)) << "a data segment is not scanned";
  auto_zone_unregister_datasegment(zone, segment.get(), 16);
}

TEST_P(Roots, UnregisteringADataSegmentDropsWhatWasRegisteredInIt) {
  const auto segment = malloc_slots();
  auto_zone_register_datasegment(zone, segment.get(), 32);
  const Hidden rooted = unreferenced();
  const Hidden weakly_held = unreferenced();
  const Hidden associated = unreferenced();
  apart([&] {
    auto_zone_root_write_barrier(zone, &segment[0], rooted.get());
    auto_assign_weak_reference(zone, weakly_held.get(), const_cast<const void**>(&segment[1]),
                               nullptr);
    auto_zone_set_associative_ref(zone, &segment[3], zone, associated.get());
  });
  auto_zone_unregister_datasegment(zone, segment.get(), 32);
  EXPECT_FALSE(survives(rooted));
  EXPECT_FALSE(is_alive(associated));
  EXPECT_FALSE(is_alive(weakly_held));
  EXPECT_EQ(Hidden(segment[1]), weakly_held) << "the slot is no longer the collector's to write";
}

// Fills words 1 to 7 of an object with new blocks, and gives the words whose blocks survive.
std::string scanned_words(const void* class_word, auto_memory_type_t type, bool locally) {
  void** volatile object = allocate(64, type);
  object[0] = const_cast<void*>(class_word);
  Hidden held[8];
  for (int word = 1; word < 8; ++word) held[word] = store_new(&object[word]);
  locally ? collect_locally() : collect();
  std::string words;
  for (int word = 1; word < 8; ++word) words += is_alive(held[word]) ? std::to_string(word) : "";
  keep(object);
  return words;
}

struct Layout {
  const char* bytes;
  const char* scanned;
};
constexpr Layout kLayouts[] = {
    {"\x12\x21", "12567"}, {"\x12\x21\x20", "125"},   {nullptr, "1234567"}, {"", "1234567"},
    {"\x80", ""},          {"\x10\x10\x01\x50", "2"}, {"\x6f\xff", "67"},   {"\xf0\x0f", ""},
};
const unsigned char* bytes_of(const Layout& layout) {
  return reinterpret_cast<const unsigned char*>(layout.bytes);
}

TEST_P(Roots, ARegisteredLayoutSaysWhichWordsAreScanned) {
  for (const Layout& layout : kLayouts) {
    char* copy = layout.bytes != nullptr ? strdup(layout.bytes) : nullptr;
    auto_zone_register_class(zone, &layout, "Class", reinterpret_cast<unsigned char*>(copy),
                             nullptr);
    if (copy != nullptr) std::memset(copy, 0, std::strlen(copy));
    std::free(copy);
    EXPECT_EQ(scanned_words(&layout, AUTO_OBJECT_SCANNED, false), layout.scanned);
    EXPECT_EQ(scanned_words(&layout, AUTO_MEMORY_SCANNED, false), "1234567");
    EXPECT_EQ(scanned_words(&layout, AUTO_OBJECT_ALL_POINTERS, false), "1234567");
  }
}

TEST_P(Roots, TheLayoutCallbackAnswersForOtherClasses) {
  auto_collection_parameters(zone)->layout_for_address = [](auto_zone_t*, void* object) {
    const Layout* layout = *static_cast<Layout**>(object);
    return layout != nullptr ? bytes_of(*layout) : nullptr;
  };
  for (const Layout& layout : kLayouts) {
    EXPECT_EQ(scanned_words(&layout, AUTO_OBJECT_SCANNED, false), layout.scanned);
  }
  auto_zone_register_class(zone, &kLayouts[0], nullptr, bytes_of(kLayouts[1]), nullptr);
  EXPECT_EQ(scanned_words(&kLayouts[0], AUTO_OBJECT_SCANNED, false), kLayouts[1].scanned);
}

TEST_F(BarrieredZone, ALocalCollectionKeepsAllThatALayoutScans) {
  for (const Layout& layout : kLayouts) {
    auto_zone_register_class(zone, &layout, "Class", bytes_of(layout), nullptr);
    const std::string kept = scanned_words(&layout, AUTO_OBJECT_SCANNED, true);
    for (char word : std::string(layout.scanned)) EXPECT_NE(kept.find(word), std::string::npos);
  }
}

TEST_P(Roots, ALayoutNeverRunsPastItsBlock) {
  auto_zone_register_class(zone, kLayouts, "Long", bytes_of({"\x1f\x0f\x0f"}), nullptr);
  void** object = allocate_retained(32, AUTO_OBJECT_SCANNED);
  object[0] = const_cast<Layout*>(kLayouts);
  std::vector<Hidden> behind_dead_neighbours;
  for (int i = 0; i < 8; ++i) {
    const Hidden neighbour = apart([] { return allocate_retained(32, AUTO_OBJECT_SCANNED); });
    behind_dead_neighbours.push_back(apart([&] { return store_new(neighbour.get() + 1, 100); }));
    apart([&] { auto_zone_release(zone, neighbour.get()); });
  }
  collect();
  for (Hidden block : behind_dead_neighbours) EXPECT_FALSE(is_alive(block));
}

}  // namespace
}  // namespace zone_test
