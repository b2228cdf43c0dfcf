// The tables of roots, weak slots, associations, notes and finalizers, when they are large.
#include <sys/mman.h>

#include <vector>

#include "libauto/api/runtime_support.h"
#include "tests/libauto/collect/stepped_zone.h"

namespace libauto {
namespace {

class Tables : public SteppedZone {
 protected:
  struct Slots {
    void* root;
    const void* weak;
  };

  // Makes a block with an entry in each table. Only `slots.root` keeps it alive.
  void add_entries(Slots& slots) {
    Node* block = make();
    auto_zone_store_root(handle, &slots.root, block);
    auto_assign_weak_reference(handle, block, &slots.weak, nullptr);
    auto_zone_set_associative_ref(handle, block, handle, make());
    auto_zone_get_associative_hash(handle, block);
  }
  Node* associated_with(void* block) {
    return static_cast<Node*>(auto_zone_get_associative_ref(handle, block, handle));
  }

  template <typename Entry>
  static void protect_whole_pages(const format::Table& table, std::size_t entries, int access) {
    const std::size_t bytes = round_down(entries * sizeof(Entry), kSystemPageBytes);
    ASSERT_EQ(mprotect(pointer_to(table.entries), bytes, access), 0);
  }
};

TEST_F(Tables, AGenerationalCollectionReadsNoOldEntryAndJudgesTheNewOnes) {
  constexpr std::size_t kOld = 20'000;
  std::vector<Slots> slots(kOld + 2);
  program.run([&] {
    for (std::size_t index = 0; index < kOld; ++index) {
      add_entries(slots[index]);
      auto_private_set_finalizer(
          handle, slots[index].root, [](void*, void*) {}, nullptr,
          format::FinalizerOrder::kUnordered, nullptr, nullptr);
    }
  });
  collect(Collection::kGenerational);
  Slots& kept = slots[kOld];
  Slots& dropped = slots[kOld + 1];
  Node* kept_value = nullptr;
  Node* dropped_value = nullptr;
  program.run([&] {
    add_entries(kept);
    add_entries(dropped);
    kept_value = associated_with(kept.root);
    dropped_value = associated_with(dropped.root);
    auto_zone_remove_root(handle, &dropped.root);
  });
  const auto protect_old_entries = [&](int access) {
    protect_whole_pages<format::RootEntry>(zone.roots, kOld, access);
    protect_whole_pages<format::WeakEntry>(zone.weak_slots, kOld, access);
    protect_whole_pages<format::AssociationEntry>(zone.associations, kOld, access);
    protect_whole_pages<format::BlockNote>(zone.notes, kOld, access);
    protect_whole_pages<format::FinalizerEntry>(zone.finalizers, kOld, access);
  };
  protect_old_entries(PROT_NONE);
  program.run([&] { auto_zone_collect(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION); });
  collect(Collection::kGenerational);
  protect_old_entries(PROT_READ | PROT_WRITE);
  EXPECT_TRUE(is_alive(kept.root) && is_alive(kept_value));
  EXPECT_EQ(kept.weak, kept.root);
  EXPECT_FALSE(is_alive(dropped.root) || is_alive(dropped_value));
  EXPECT_EQ(dropped.weak, nullptr);
  EXPECT_EQ(zone.references.entry_count(), 5 * kOld + 4);
}

TEST_F(Tables, AnOldEntryThatChangesKeepsItsNewValue) {
  std::vector<Slots> slots(3);
  program.run([&] {
    add_entries(slots[0]);
    add_entries(slots[1]);
    auto_zone_add_root(handle, &slots[2].root, make());
  });
  for (const bool while_marking : {false, true}) {
    collect(Collection::kFull);
    Node* values[3] = {};
    program.run([&] {
      for (Node*& value : values) auto_zone_share(handle, value = make());
    });
    if (while_marking) begin_marking();
    program.run([&] {
      auto_zone_set_associative_ref(handle, slots[0].root, handle, values[0]);
      auto_zone_store_root(handle, &slots[1].root, values[1]);
      slots[2].root = values[2];  // auto_zone_add_root allows this.
    });
    while_marking ? end_marking() : collect(Collection::kGenerational);
    for (Node* value : values) EXPECT_TRUE(is_alive(value)) << while_marking;
  }
}

TEST_F(Tables, AnEntryThatAFinalizerAddsIsSeenByTheNextGenerationalCollection) {
  static std::function<void()> in_finalizer;
  std::vector<Slots> slots(1);
  in_finalizer = [&] { add_entries(slots[0]); };
  zone.control.batch_invalidate = [](auto, auto, auto, auto) { in_finalizer(); };
  program.run([&] { auto_zone_share(handle, make(AUTO_OBJECT_SCANNED)); });
  collect(Collection::kFull);
  collect(Collection::kGenerational);
  ASSERT_TRUE(is_alive(slots[0].root));
  program.run([&] { EXPECT_TRUE(is_alive(associated_with(slots[0].root))); });
}

TEST_F(Tables, GiveTheirMemoryBackAndKeepTheEntriesThatAreLeft) {
  constexpr std::size_t kCount = 60'000;
  constexpr std::size_t kKeptApart = 100;
  std::vector<Slots> slots(kCount);
  program.run([&] {
    for (Slots& each : slots) add_entries(each);
    for (std::size_t index = 0; index < kCount; ++index) {
      if (index % kKeptApart != 0) auto_zone_remove_root(handle, &slots[index].root);
    }
  });
  const auto resident_in_tables = [] {
    // The tables are at the end of the reservation, with a quarter as much room as the heap.
    const format::ArenaRecord& arena = published.arena;
    const Address begin =
        arena.reservation + arena.reservation_bytes - arena.reserved_pages * kPageBytes / 4;
    std::vector<unsigned char> pages(256 * kMiB / kSystemPageBytes);
    EXPECT_EQ(mincore(pointer_to(begin), 256 * kMiB, pages.data()), 0);
    return std::count(pages.begin(), pages.end(), 1) * kSystemPageBytes;
  };
  const std::size_t peak = resident_in_tables();
  collect(Collection::kFull);
  EXPECT_LT(resident_in_tables(), peak / 4);

  collect(Collection::kGenerational);
  EXPECT_EQ(zone.references.entry_count(), 4 * kCount / kKeptApart);
  program.run([&] {
    for (std::size_t index = 0; index < kCount; index += kKeptApart) {
      ASSERT_TRUE(is_alive(associated_with(slots[index].root)));
      ASSERT_EQ(slots[index].weak, slots[index].root);
      auto_zone_remove_root(handle, &slots[index].root);
      auto_private_free(handle, slots[index].root, nullptr);
      ASSERT_EQ(slots[index].weak, nullptr);
    }
  });
  EXPECT_EQ(zone.references.entry_count(), 0U);
}

}  // namespace
}  // namespace libauto
