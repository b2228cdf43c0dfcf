// Weak references and associations.
#include <cstring>
#include <memory>
#include <set>

#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {
namespace {

void assign(void* slot, const void* value, auto_weak_callback_block_t* callback = nullptr) {
  auto_assign_weak_reference(zone, value, static_cast<const void**>(slot), callback);
}
Hidden assign_new(void* slot, auto_weak_callback_block_t* callback = nullptr) {
  return apart([&] {
    void* block = allocate();
    assign(slot, block, callback);
    return block;
  });
}
Hidden read(void** slot) {
  return apart([&] { return auto_read_weak_reference(zone, slot); });
}
void** weak_block() { return allocate_retained(64, AUTO_MEMORY_ALL_WEAK_POINTERS); }
void count_call(void* count, void*) { ++*static_cast<int*>(count); }

const Hidden kNull;

using WeakSlots = EitherZone;
RUN_IN_EITHER_ZONE(WeakSlots);

TEST_P(WeakSlots, AreClearedWhenTheirBlockDies) {
  const auto foreign = std::make_unique<void*>();
  for (std::size_t size : {std::size_t{32}, kLargeBytes}) {
    for (auto_collection_mode_t mode :
         {AUTO_COLLECT_GENERATIONAL_COLLECTION, AUTO_COLLECT_FULL_COLLECTION}) {
      void** holder = allocate_retained();
      void** slots = weak_block();
      const Hidden kept = store_new(holder, size);
      const Hidden dropped = unreferenced(size);
      apart([&] {
        assign(&slots[0], inside(kept.get()));
        assign(&slots[1], inside(dropped.get()));
        assign(foreign.get(), dropped.get());
      });
      EXPECT_EQ(read(foreign.get()), dropped);
      EXPECT_FALSE(survives(dropped, mode));
      EXPECT_EQ(read(&slots[0]), apart([&] { return inside(kept.get()); }));
      EXPECT_EQ(slots[1], nullptr);
      EXPECT_EQ(read(foreign.get()), kNull);
    }
  }
}

TEST_P(WeakSlots, FollowOnlyTheirLatestAssignment) {
  int calls = 0;
  auto_weak_callback_block_t callback = {nullptr, count_call, &calls};
  void** slots = weak_block();
  void* live = allocate_retained();
  assign_new(&slots[0], &callback);
  assign(&slots[0], live);
  assign_new(&slots[1], &callback);
  assign(&slots[1], nullptr);
  slots[1] = &calls;  // No longer the collector's.
  EXPECT_EQ(log_of([] { collect(); }), "");
  EXPECT_EQ(slots[0], live);
  EXPECT_EQ(slots[1], &calls);
  EXPECT_EQ(calls, 0);
}

TEST_P(WeakSlots, KeepValuesThatAreNotInABlock) {
  void** slots = weak_block();
  const std::vector<void*> pointers = non_blocks();
  for (std::size_t i = 0; i < pointers.size(); ++i) assign(&slots[i], pointers[i]);
  collect();
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    EXPECT_EQ(auto_read_weak_reference(zone, &slots[i]), pointers[i]) << i;
  }
}

TEST_P(WeakSlots, OnTheCallersStackAreOnlyStored) {
  void* slot = nullptr;
  const Hidden block = assign_new(&slot);
  EXPECT_TRUE(survives(block));
  EXPECT_EQ(read(&slot), block);
  EXPECT_EQ(auto_weak_find_first_referrer(zone, &slot, 1), nullptr);
}

TEST_P(WeakSlots, ThatWereOverwrittenAreReportedAndLeft) {
  void** slots = weak_block();
  const Hidden block = assign_new(slots);
  *slots = zone;
  EXPECT_NE(log_of([] { collect(); }), "");
  EXPECT_FALSE(is_alive(block));
  EXPECT_EQ(*slots, zone);
}

TEST_P(WeakSlots, CallEachCallbackOnceACollectionInEitherForm) {
  int old_calls = 0;
  int new_calls = 0;
  old_auto_weak_callback_block_t old_form = {
      nullptr,
      [](void* count, void* second) { *static_cast<int*>(count) += second == zone ? 1 : 100; },
      &old_calls, zone};
  new_auto_weak_callback_block_t new_form = {
      zone, nullptr, [](void* count) { ++*static_cast<int*>(count); }, &new_calls};
  void** slots = weak_block();
  for (int round = 1; round <= 2; ++round) {
    for (int i = 0; i < 3; ++i) {
      assign_new(&slots[i], &old_form);
      assign_new(&slots[3 + i], reinterpret_cast<auto_weak_callback_block_t*>(&new_form));
    }
    collect();
    collect();
    EXPECT_EQ(old_calls, round);
    EXPECT_EQ(new_calls, round);
  }
}

TEST_P(WeakSlots, ACallbackMayAssignItsSlotAgain) {
  void** slots = weak_block();
  auto_weak_callback_block_t callback = {
      nullptr, [](void* slot, void* value) { assign(slot, value); }, slots, allocate_retained()};
  assign_new(slots, &callback);
  collect();
  EXPECT_EQ(*slots, callback.arg2);
}

TEST_P(WeakSlots, CanBeFoundInARange) {
  void** slots = weak_block();
  assign(&slots[3], allocate_retained());
  EXPECT_EQ(auto_weak_find_first_referrer(zone, slots, 8), &slots[3]);
  EXPECT_EQ(auto_weak_find_first_referrer(zone, &slots[3], 1), &slots[3]);
  EXPECT_EQ(auto_weak_find_first_referrer(zone, slots, 3), nullptr);
  EXPECT_EQ(auto_weak_find_first_referrer(zone, &slots[4], 4), nullptr);
  EXPECT_EQ(auto_weak_find_first_referrer(zone, &slots[3], 0), nullptr);
  EXPECT_EQ(auto_weak_find_first_referrer(zone, nullptr, 8), nullptr);
  assign(&slots[3], nullptr);
  EXPECT_EQ(auto_weak_find_first_referrer(zone, slots, 8), nullptr);
}

TEST_P(WeakSlots, NeverOutliveTheBlockThatHoldsThem) {
  static const unsigned char skip_four[] = {0x40, 0};
  static const unsigned char second_word[] = {0x11, 0};
  auto_zone_register_class(zone, skip_four, "WithWeakSlot", skip_four, second_word);
  void* target = allocate_retained();
  const auto holder_of_slot = [&](auto_memory_type_t type, std::size_t size) {
    return apart([&] {
      void** holder = allocate(size, type);
      holder[0] = const_cast<unsigned char*>(skip_four);
      assign(&holder[1], target);
      return holder;
    });
  };
  const Hidden holders[] = {holder_of_slot(AUTO_OBJECT_SCANNED, 32),
                            holder_of_slot(AUTO_MEMORY_ALL_WEAK_POINTERS, 32),
                            holder_of_slot(AUTO_MEMORY_UNSCANNED, 32),
                            holder_of_slot(AUTO_MEMORY_UNSCANNED, kLargeBytes)};
  collect();
  for (Hidden holder : holders) {
    EXPECT_FALSE(is_alive(holder));
    EXPECT_EQ(auto_weak_find_first_referrer(zone, holder.get(), 4), nullptr);
  }
  void** freed = weak_block();
  assign(freed, target);
  auto_zone_free(zone, freed);
  EXPECT_EQ(auto_weak_find_first_referrer(zone, freed, 8), nullptr);
}

TEST_P(WeakSlots, AreClearedWhenTheirBlockIsFreed) {
  void** slots = weak_block();
  void* block = auto_zone_malloc(zone, 32);
  assign(slots, block);
  auto_zone_free(zone, block);
  EXPECT_EQ(auto_read_weak_reference(zone, slots), nullptr);
}

TEST_P(WeakSlots, AnObjectWithAWeakLayoutStaysAnObject) {
  static const unsigned char second_word[] = {0x11, 0};
  auto_collection_parameters(zone)->weak_layout_for_address = [](auto_zone_t*, void*) {
    return second_word + 0;
  };
  void** object = allocate(32, AUTO_OBJECT_SCANNED);
  object[0] = const_cast<unsigned char*>(second_word);
  auto_zone_set_nofinalize(zone, object);
  EXPECT_EQ(auto_zone_get_layout_type(zone, object), AUTO_OBJECT_SCANNED);
}

TEST_P(WeakSlots, HiddenOnesStayWeakWhereTheCollectorScans) {
  static std::uintptr_t in_global;
  std::uintptr_t on_stack = 0;
  auto* in_block = reinterpret_cast<std::uintptr_t*>(allocate_retained());
  for (std::uintptr_t* slot : {&in_global, &on_stack, in_block}) {
    const auto read_hidden = [&] { return auto_read_hidden_weak_reference(slot); };
    const Hidden block = apart([] { return allocate_retained(); });
    apart([&] { auto_assign_hidden_weak_reference(block.get(), slot); });
    collect();
    EXPECT_EQ(apart(read_hidden), block);
    apart([&] { auto_zone_release(zone, block.get()); });
    EXPECT_FALSE(survives(block));
    EXPECT_EQ(*slot, 0U);
    EXPECT_EQ(apart(read_hidden), kNull);
  }
}

TEST_P(WeakSlots, AHiddenOneMayChangeZonesOrPointOutsideThem) {
  auto_zone_t* other = auto_zone_create_with_flags("other", flags());
  void* elsewhere = auto_zone_malloc(other, 32);
  std::uintptr_t slot = 0;
  for (void* pointer : {elsewhere, static_cast<void*>(&zone)}) {
    apart([&] { auto_assign_hidden_weak_reference(allocate(), &slot); });
    auto_assign_hidden_weak_reference(pointer, &slot);
    EXPECT_EQ(log_of([] { collect(); }), "");
    EXPECT_EQ(auto_read_hidden_weak_reference(&slot), pointer);
  }
  auto_assign_hidden_weak_reference(nullptr, &slot);
  EXPECT_EQ(slot, 0U);
}

int key;
int other_key;

Hidden associate_new(void* owner, void* with_key = &key) {
  return apart([&] {
    void* value = allocate();
    auto_zone_set_associative_ref(zone, owner, with_key, value);
    return value;
  });
}
Hidden associated(void* owner, void* with_key = &key) {
  return apart([&] { return auto_zone_get_associative_ref(zone, owner, with_key); });
}

using Associations = EitherZone;
RUN_IN_EITHER_ZONE(Associations);

TEST_P(Associations, AreSetReplacedAndRemovedByKey) {
  void* owner = allocate_retained(32, AUTO_MEMORY_UNSCANNED);
  EXPECT_EQ(associated(owner), kNull);
  const Hidden replaced = associate_new(owner);
  const Hidden value = associate_new(owner);
  const Hidden other_value = associate_new(owner, &other_key);
  const Hidden under_null_key = associate_new(owner, nullptr);
  EXPECT_FALSE(survives(replaced));
  EXPECT_TRUE(is_alive(value) && is_alive(other_value) && is_alive(under_null_key));
  EXPECT_EQ(associated(owner), value);
  EXPECT_EQ(associated(owner, nullptr), under_null_key);

  auto_zone_set_associative_ref(zone, owner, &key, nullptr);
  EXPECT_EQ(associated(owner), kNull);
  EXPECT_EQ(associated(owner, &other_key), other_value);
  EXPECT_FALSE(survives(value));
  auto_zone_erase_associative_refs(zone, owner);
  EXPECT_EQ(associated(owner, &other_key), kNull);
  EXPECT_FALSE(survives(other_value));
}

TEST_P(Associations, HoldALongChainExactlyWhileItsFirstOwnerLives) {
  const Hidden first = apart([] { return allocate_retained(); });
  collect();  // The first owner is old, and the rest young.
  const Hidden last = apart([&] {
    void* owner = first.get();
    for (int i = 0; i < 2000; ++i) {
      void** value = allocate();
      store(value, allocate());
      auto_zone_set_associative_ref(zone, owner, &key, inside(value));
      owner = *value;
    }
    auto_zone_set_associative_ref(zone, owner, &key, first.get());  // A cycle.
    return owner;
  });
  EXPECT_TRUE(survives(last, AUTO_COLLECT_GENERATIONAL_COLLECTION));
  EXPECT_TRUE(survives(last));
  apart([&] { auto_zone_release(zone, first.get()); });
  EXPECT_FALSE(survives(first));
  EXPECT_FALSE(is_alive(last));
}

TEST_P(Associations, DoNotHoldTheirKeys) {
  void* owner = allocate_retained();
  const Hidden key_block = unreferenced();
  const Hidden value = apart([&] { return associate_new(owner, key_block.get()); });
  EXPECT_FALSE(survives(key_block));
  EXPECT_TRUE(is_alive(value));
}

TEST_P(Associations, OfGlobalDataAreRoots) {
  const Hidden value = associate_new(&other_key);
  EXPECT_TRUE(survives(value));
  auto_zone_erase_associative_refs(zone, &other_key);
  EXPECT_FALSE(survives(value));
}

TEST_P(Associations, RefuseAnyOtherOwnerButTakeAnyValue) {
  void* block = allocate_retained();
  const std::vector<void*> pointers = non_blocks();
  for (void* pointer : pointers) {
    auto_zone_set_associative_ref(zone, block, &key, pointer);
    collect();
    EXPECT_EQ(auto_zone_get_associative_ref(zone, block, &key), pointer);
    if (pointer == pointers[3]) continue;  // Global data.
    EXPECT_NE(log_of([&] { auto_zone_set_associative_ref(zone, pointer, &key, block); }), "");
    EXPECT_EQ(associated(pointer), kNull);
    auto_zone_erase_associative_refs(zone, pointer);
  }
}

int count_owners() {
  int count = 0;
  apart([&] {
    auto_zone_enumerate_associative_refs(
        zone, &key,
        [](void* owner, void* value, void* total) -> boolean_t {
          EXPECT_TRUE(auto_zone_is_valid_pointer(zone, owner));
          EXPECT_TRUE(auto_zone_is_valid_pointer(zone, value));
          return ++*static_cast<int*>(total) < 5;
        },
        &count);
  });
  return count;
}

TEST_P(Associations, AreEnumeratedByKeyUntilTheVisitorStops) {
  for (int i = 0; i < 3; ++i) associate_new(allocate_retained());
  associate_new(allocate_retained(), &other_key);
  EXPECT_EQ(count_owners(), 3);
  for (int i = 0; i < 9; ++i) associate_new(allocate_retained());
  EXPECT_EQ(count_owners(), 5);
}

TEST_P(Associations, NeverOutliveTheirOwner) {
  apart([] { associate_new(allocate()); });
  apart([] { associate_new(allocate(kLargeBytes, AUTO_OBJECT_SCANNED)); });
  void* freed = auto_zone_malloc(zone, 3000);
  const Hidden value = associate_new(freed);
  auto_zone_free(zone, freed);
  EXPECT_EQ(count_owners(), 2);
  EXPECT_FALSE(survives(value));
  EXPECT_EQ(count_owners(), 0);
}

TEST_P(Associations, AHashIsStableUntilErasedAndIsNotInherited) {
  void* block = allocate_retained();
  const std::size_t hash = auto_zone_get_associative_hash(zone, block);
  const std::size_t global_hash = auto_zone_get_associative_hash(zone, &key);
  std::set<std::size_t> hashes = {hash, global_hash};
  for (int i = 0; i < 20; ++i) {
    hashes.insert(apart([] { return auto_zone_get_associative_hash(zone, allocate(100)); }));
    collect();  // The next block is likely to have the same address.
  }
  EXPECT_EQ(hashes.size(), 22U);
  auto_zone_retain(zone, block);
  auto_zone_release(zone, block);
  EXPECT_EQ(auto_zone_get_associative_hash(zone, block), hash);
  EXPECT_EQ(auto_zone_get_associative_hash(zone, &key), global_hash);
  auto_zone_erase_associative_refs(zone, block);
  EXPECT_NE(auto_zone_get_associative_hash(zone, block), hash);
  EXPECT_EQ(auto_zone_retain_count(zone, block), 1U);
}

}  // namespace
}  // namespace zone_test
