// The quarantine, the store log and the watches. The tests set the switches as a debugger would.
#include <cstdlib>
#include <set>

#include "libauto/collect/watches.h"
#include "libauto/heap/cards.h"
#include "libauto/heap/states.h"
#include "tests/libauto/collect/stepped_zone.h"

namespace libauto {
namespace {

using format::EventKind;

constexpr std::size_t kQuarantineBytes = 64 * kKiB;

struct WithQuarantine {
  WithQuarantine() { setenv("AUTO_QUARANTINE", "64K", 1); }
};

class Quarantined : WithQuarantine, public SteppedZone {
 protected:
  bool is_held(const void* block) {
    const Cell cell = CellFinder(zone.number).at(address_of(block));
    return cell && cell.life() == format::kQuarantined;
  }
  static bool is_poisoned(const Node* node) {
    return read_word(address_of(&node->right)) == 0x0101'0101'0101'0101U * kPoisonByte;
  }
  format::Ending ending_of(const void* block) {
    const auto* ring = pointer_to<format::QuarantineEntry>(zone.quarantine.entries);
    const auto* found = std::find_if(ring, ring + zone.quarantine.count, [&](const auto& one) {
      return one.block == address_of(block);
    });
    return found != ring + zone.quarantine.count ? found->ending : format::Ending{};
  }
  void collect_locally() {
    program.run([&] { auto_zone_collect(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION); });
  }
};

TEST_F(Quarantined, EachKindOfEndPoisonsItsBlockAndIsRemembered) {
  Node* blocks[4];
  program.run([&] { blocks[0] = make(); });
  collect_locally();
  program.run([&] { auto_zone_share(handle, blocks[1] = make()); });
  collect(Collection::kGenerational);
  program.run([&] { blocks[2] = make(); });
  collect(Collection::kFull);
  program.run([&] { auto_zone_free(handle, blocks[3] = make_retained()); });

  const EventKind kinds[] = {EventKind::kLocalCollection, EventKind::kGenerationalCollection,
                             EventKind::kFullCollection, EventKind::kExplicitFree};
  for (int i = 0; i < 4; ++i) {
    EXPECT_TRUE(is_held(blocks[i]) && is_poisoned(blocks[i])) << i;
    EXPECT_FALSE(is_alive(blocks[i])) << i;
    EXPECT_EQ(ending_of(blocks[i]).kind, kinds[i]);
  }
  for (int i = 0; i < 3; ++i) EXPECT_EQ(ending_of(blocks[i]).number, 1U);
  auto_statistics_t statistics{};
  auto_zone_statistics(handle, &statistics);
  EXPECT_EQ(statistics.malloc_statistics.blocks_in_use, 0U);
  EXPECT_EQ(statistics.thread_blocks_recovered_total, 1U);
}

TEST_F(Quarantined, ACellStaysUntilThatManyBytesHaveFollowedIt) {
  program.run([&] {
    Node* first = make_retained();
    auto_zone_free(handle, first);
    for (std::size_t bytes = 0; bytes < kQuarantineBytes; bytes += sizeof(Node)) {
      ASSERT_TRUE(is_held(first) && is_poisoned(first));
      auto_zone_free(handle, make_retained());
    }
    EXPECT_FALSE(is_held(first));
  });
}

TEST_F(Quarantined, ABlockLargerThanTheQuarantineStaysTooAndThenGivesItsPagesBack) {
  program.run([&] {
    void* large = auto_zone_malloc(handle, 4 * kQuarantineBytes);
    auto_zone_free(handle, large);
    EXPECT_TRUE(is_held(large));
    auto_zone_free(handle, auto_zone_malloc(handle, kQuarantineBytes));
    EXPECT_EQ(zone_number_at(address_of(large)), 0U);
  });
}

TEST_F(Quarantined, ADanglingPointerRevivesNothingAndTheHeapStaysSmall) {
  Node* holder = nullptr;
  Node* dead = nullptr;
  program.run([&] {
    holder = make_retained();
    dead = make();
  });
  collect_locally();
  holder->left = dead;
  collect(Collection::kFull);
  EXPECT_TRUE(is_held(dead));
  for (int round = 0; round < 40; ++round) {
    program.run([&] {
      for (int i = 0; i < 10'000; ++i) make();
    });
    round % 2 == 0 ? collect_locally() : collect(Collection::kFull);
  }
  EXPECT_LT(zone.span_bytes, kMiB);
}

class StoreLog : public SteppedZone {
 protected:
  StoreLog() {
    set_store_log_depth(format::kUsualStoreLogDepth);
    auto_barrier_window.bytes = 0;
  }
  static std::uint32_t site_of(Node* const& slot) {
    const Address entry = published.history.store_log + (address_of(&slot) - published.arena.base);
    const format::StoreEntry logged = *pointer_to<format::StoreEntry>(entry);
    return logged.value_check == format::check_of(address_of(slot)) ? logged.site : 0;
  }
};

TEST_F(StoreLog, HasTheLastStoreOfEachSlotWhileTheSlotHoldsThatValue) {
  program.run([&] {
    Node* local = make();
    auto_store(&local->left, make());
    auto_store(&local->right, make());
    EXPECT_EQ(std::set({0U, site_of(local->left), site_of(local->right)}).size(), 3U);
    local->left = make();
    EXPECT_EQ(site_of(local->left), 0U);
  });
}

TEST_F(StoreLog, AMoveKeepsEachPointersSite) {
  program.run([&] {
    auto** slots = static_cast<Node**>(auto_zone_allocate_object(handle, 32, 0, 0, 1));
    auto_store(&slots[0], make());
    auto_store(&slots[1], make());
    const std::pair before(site_of(slots[0]), site_of(slots[1]));
    auto_zone_write_barrier_memmove(handle, slots + 1, slots, 2 * kWordBytes);
    EXPECT_EQ(std::pair(site_of(slots[1]), site_of(slots[2])), before);
    auto_zone_write_barrier_memmove(handle, slots, slots + 1, 2 * kWordBytes);
    EXPECT_EQ(std::pair(site_of(slots[0]), site_of(slots[1])), before);
  });
}

TEST_F(StoreLog, ForgetsTheStoresIntoAnEarlierBlockOfACell) {
  Node* value = nullptr;
  Node* earlier = nullptr;
  program.run([&] {
    value = make_retained();
    auto_store(&(earlier = make())->left, value);
  });
  collect(Collection::kFull);
  program.run([&] {
    ASSERT_EQ(make(), earlier);
    earlier->left = value;
    EXPECT_EQ(site_of(earlier->left), 0U);
  });
}

TEST_F(StoreLog, TheInlineBarrierComesBackOnceTheLogIsOff) {
  const auto take_more_spans = [&] {
    for (int i = 0; i < 10'000; ++i) make();
  };
  program.run(take_more_spans);
  EXPECT_EQ(auto_barrier_window.bytes, 0U);
  set_store_log_depth(0);
  program.run(take_more_spans);
  EXPECT_NE(auto_barrier_window.bytes, 0U);
}

class Watched : public SteppedZone {
 protected:
  static void watch(const void* block) {
    published.history.watched[3] = -address_of(block);
    published.history.death_watches = 1U << 3;
  }
};

TEST_F(Watched, AWatchEndsWithItsBlockAndChangesNothingBefore) {
  program.run([&] {
    Node* volatile held = make();
    watch(held);
    auto_zone_collect(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION);
    EXPECT_EQ(life_of_block(held), format::kLocal);
  });
  EXPECT_NE(all_watches(), 0U);
  program.run([&] { auto_zone_collect(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION); });
  EXPECT_EQ(all_watches(), 0U);
  EXPECT_FALSE(is_alive(pointer_to(-published.history.watched[3])));
}

TEST_F(Watched, AWatchOutlastsACollectionThatKeepsItsBlockForAFinalizer) {
  static auto_type_t type{"Finalized", [](void*) {}};
  auto_zone_defer_finalizers(handle, 1);
  program.run([&] { watch(auto_zone_allocate_typed(handle, 16, 16, AUTO_OBJECT_SCANNED, &type)); });
  collect(Collection::kFull);
  EXPECT_NE(all_watches(), 0U);
  program.run([&] { EXPECT_EQ(auto_zone_run_finalizers(handle), 1U); });
  collect(Collection::kFull);
  EXPECT_EQ(all_watches(), 0U);
}

}  // namespace
}  // namespace libauto
