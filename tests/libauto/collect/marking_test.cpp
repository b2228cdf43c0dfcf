// The ways in which a concurrent or generational collector loses a block, each set up step by step.
#include <link.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "tests/libauto/collect/stepped_zone.h"

namespace {

std::atomic<int> mallocs_in_pauses;

void note_malloc() {
  const std::uint64_t stopper = libauto::peek(libauto::published.stopping_thread);
  if (stopper != 0 && stopper == static_cast<std::uint64_t>(gettid())) ++mallocs_in_pauses;
}

}  // namespace

#ifdef MALLOC_IS_A_SANITIZERS
extern "C" void __sanitizer_malloc_hook(const volatile void*, std::size_t) { note_malloc(); }
#else
extern "C" void* __libc_malloc(std::size_t);
extern "C" void* malloc(std::size_t bytes) {
  note_malloc();
  return __libc_malloc(bytes);
}
#endif

namespace libauto {
namespace {

// holder (retained) -> source -> moved -> child, all old.
class Marking : public SteppedZone {
 protected:
  explicit Marking(std::uint32_t flags = 0) : SteppedZone(flags) {
    program.run([&] {
      holder = make_retained();
      source = make();
      store(holder->right, source);
      moved = make();
      store(source->left, moved);
      child = make();
      store(moved->left, child);
    });
    collect(Collection::kFull);
  }

  // Afterwards `holder` is scanned, and `source` is marked but not scanned.
  void mark_only_the_holder() {
    begin_marking();
    ASSERT_FALSE(zone.cycle.mark_some(1));
    ASSERT_TRUE(is_marked(source));
    ASSERT_FALSE(is_marked(moved));
  }
  void move_to(Node*& slot) {
    store(slot, moved);
    store(source->left, nullptr);
  }
  void expect_moved_survives() {
    end_marking();
    EXPECT_TRUE(is_alive(moved));
    EXPECT_TRUE(is_alive(child));
  }

  Node* holder = nullptr;
  Node* source = nullptr;
  Node* moved = nullptr;
  Node* child = nullptr;
};

TEST_F(Marking, WhatNothingHoldsIsFreed) {
  mark_only_the_holder();
  program.run([&] { store(source->left, nullptr); });
  end_marking();
  EXPECT_FALSE(is_alive(moved));
  EXPECT_FALSE(is_alive(child));
}

TEST_F(Marking, LeavesTheStoresOfOtherZonesInline) {
  begin_marking();
  EXPECT_NE(auto_barrier_window.bytes, 0U);
  end_marking();
}

TEST_F(Marking, AnInlineStoreIntoANewLocalBlockEnlivens) {
  mark_only_the_holder();
  program.run([&] { auto_store(&make()->left, moved); });
  EXPECT_TRUE(is_marked(moved));
  end_marking();
}

TEST_F(Marking, AStoreBehindTheMarkerEnlivens) {
  mark_only_the_holder();
  program.run([&] { move_to(holder->left); });
  expect_moved_survives();
}

TEST_F(Marking, AStoreEnlivensWhateverItsHolder) {
  mark_only_the_holder();
  Node* grandchild = nullptr;
  program.run([&] { store(child->left, grandchild = make()); });
  ASSERT_FALSE(is_marked(child));
  program.run([&] { store(child->right, moved); });
  EXPECT_TRUE(is_marked(moved));
  EXPECT_TRUE(is_marked(grandchild));
  expect_moved_survives();
}

TEST_F(Marking, APointerMovedToAStackIsFoundByTheLastPause) {
  mark_only_the_holder();
  std::binary_semaphore holding{0};
  std::binary_semaphore done{0};
  program.start([&] {
    Node* on_stack = std::exchange(source->left, nullptr);
    holding.release();
    done.acquire();
    keep_visible(on_stack);
  });
  holding.acquire();
  mark_everything();
  EXPECT_FALSE(is_marked(moved));
  expect_moved_survives();
  done.release();
  program.wait();
}

TEST_F(Marking, TheFirstStoreIntoANewBlockEnlivens) {
  mark_only_the_holder();
  program.run([&] {
    Node* born = make();
    auto_store(&born->left, moved);
    store(source->left, nullptr);
    store(holder->left, born);
  });
  expect_moved_survives();
}

TEST_F(Marking, EveryThreadsQueueIsTakenBeforeMarkingEnds) {
  Worker other;
  other.run([&] { auto_zone_register_thread(handle); });
  mark_only_the_holder();
  other.run([&] { move_to(holder->left); });
  mark_everything();
  ASSERT_FALSE(is_marked(child));  // `moved` is still in the other thread's queue.
  expect_moved_survives();
}

TEST_F(Marking, AThreadThatEndsHandsOverItsQueue) {
  mark_only_the_holder();
  Worker().run([&] {
    auto_zone_register_thread(handle);
    move_to(holder->left);
  });
  expect_moved_survives();
}

TEST_F(Marking, RetainingRootingAndAssociatingEnliven) {
  static Node* root;
  const std::function<void()> routes[] = {
      [&] { auto_zone_retain(handle, moved); },
      [&] { auto_zone_add_root(handle, &root, moved); },
      [&] { auto_zone_set_associative_ref(handle, holder, &root, moved); },
      [&] { auto_zone_get_associative_ref(handle, holder, &root); },
  };
  for (const auto& route : routes) {
    begin_marking();
    ASSERT_FALSE(is_marked(moved));
    program.run(route);
    EXPECT_TRUE(is_marked(moved));
    end_marking();
    program.run([&] {
      if (auto_zone_retain_count(handle, moved) != 0) auto_zone_release(handle, moved);
      auto_zone_remove_root(handle, &root);
    });
  }
}

TEST_F(Marking, AStaleWordDoesNotReviveAnUnsweptCell) {
  program.run([&] { store(source->left, nullptr); });
  ASSERT_TRUE(zone.cycle.mark(Collection::kFull, true));
  zone.cycle.finish();
  ASSERT_NE(*CellFinder(zone.number).at(address_of(moved)).state, 0);
  EXPECT_FALSE(is_alive(moved));
  holder->left = moved;
  collect(Collection::kConcurrentFull);
  EXPECT_FALSE(is_alive(moved));
  EXPECT_FALSE(is_alive(child));
}

class WeakReads : public Marking {
 protected:
  WeakReads() {
    program.run([&] {
      auto_assign_weak_reference(handle, moved, const_cast<const void**>(&slot), nullptr);
      store(source->left, nullptr);
    });
  }
  void* read() {
    void* value = nullptr;
    program.run([&] { value = auto_read_weak_reference(handle, &slot); });
    return value;
  }
  void* slot = nullptr;
};

TEST_F(WeakReads, OneDuringMarkingKeepsTheBlock) {
  begin_marking();
  mark_everything();
  EXPECT_EQ(read(), moved);
  expect_moved_survives();
  EXPECT_EQ(slot, moved);
}

TEST_F(WeakReads, OneAfterMarkingIsNullEvenBeforeTheSweep) {
  begin_marking();
  ASSERT_TRUE(zone.cycle.end_concurrent_marking());
  EXPECT_EQ(read(), nullptr);
  finish();
}

TEST_F(Marking, AYoungBlockHeldByAnOldOneIsFoundByItsCard) {
  Node* young = nullptr;
  program.run([&] { store(child->left, young = make()); });
  EXPECT_EQ(card_of(address_of(&child->left)), format::kDirtyCard);
  collect(Collection::kGenerational);
  EXPECT_TRUE(is_alive(young));
  EXPECT_EQ(card_of(address_of(&child->left)), format::kCleanCard);
}

TEST_F(Marking, AStoredLocalBlockEscapesWithAllItReaches) {
  Node* outer = nullptr;
  Node* inner = nullptr;
  program.run([&] {
    outer = make();
    store(outer->left, inner = make());
    store(holder->left, outer);
  });
  program.run([&] { auto_zone_collect(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION); });
  EXPECT_TRUE(is_alive(outer));
  EXPECT_TRUE(is_alive(inner));
}

TEST_F(Marking, AMarkStackThatCannotGrowLosesNothing) {
  // A comb: its spine is followed first, so that every tooth waits on the stack.
  std::vector<Node*> teeth;
  program.run([&] {
    Node* spine = child;
    for (int index = 0; index < 50'000; ++index, spine = spine->left) {
      store(spine->left, make());
      store(spine->right, make());
      store(spine->right->left, teeth.emplace_back(make()));
    }
  });
  zone.mark_pool.shared.shrink();
  zone.mark_pool.shared.capacity_limit = 0;
  for (const Collection collection : {Collection::kFull, Collection::kConcurrentFull}) {
    collect(collection);
    for (Node* tooth : teeth) ASSERT_TRUE(is_alive(tooth));
  }
}

TEST_F(Marking, ALocalStackThatCannotGrowLosesNothing) {
  for (const bool escapes : {false, true}) {
    std::vector<Node*> leaves;
    program.run([&] {
      find_mutator(zone)->work.capacity_limit = 0;
      auto** wide =
          static_cast<Node**>(auto_zone_allocate_object(handle, 1000 * kWordBytes, 0, 0, 1));
      for (int index = 0; index < 1000; ++index) {
        store(wide[index], make());
        store(wide[index]->left, leaves.emplace_back(make()));
      }
      if (escapes) store(holder->left, reinterpret_cast<Node*>(wide));
      auto_zone_collect(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION);
      keep_visible(wide);
    });
    for (Node* leaf : leaves) ASSERT_EQ(auto_zone_probe_unlocked(handle, leaf), auto_is_auto);
  }
}

TEST_F(Marking, APauseLeavesErrnoAlone) {
  std::atomic<int> stage = 0;
  int seen = 0;
  program.start([&] {
    errno = EDOM;
    for (stage = 1; stage == 1;) compiler_fence();
    seen = errno;
  });
  while (stage == 0) std::this_thread::yield();
  collect(Collection::kConcurrentFull);
  stage = 2;
  program.wait();
  EXPECT_EQ(seen, EDOM);
}

// A parked thread may hold its lock.
TEST_F(WeakReads, APauseDoesNotCallMalloc) {
  program.run([&] { auto_zone_set_associative_ref(handle, holder, nullptr, make()); });
  collect(Collection::kGenerational);
  collect(Collection::kConcurrentFull);
  EXPECT_EQ(slot, nullptr);
  EXPECT_EQ(mallocs_in_pauses, 0);
}

TEST_F(Marking, NoThreadIsParkedHoldingTheLoadersLock) {
  static std::binary_semaphore inside{0};
  static bool was_asked_to_stop;
  program.start([] {
    dl_iterate_phdr(
        [](dl_phdr_info*, std::size_t, void*) {
          inside.release();
          while (load(pause_gate.owner) == 0) std::this_thread::yield();
          for (int turn = 0; turn < 100; ++turn) std::this_thread::yield();
          was_asked_to_stop = load(published.stopping_thread) != 0;
          return 1;
        },
        nullptr);
  });
  inside.acquire();
  collect(Collection::kFull);
  program.wait();
  EXPECT_FALSE(was_asked_to_stop);
}

// Checking mode must notice each kind of missed barrier.
class CheckingDeathTest : public Marking {
 protected:
  CheckingDeathTest() : Marking(AUTO_ZONE_CHECKING) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
  }
};

TEST_F(CheckingDeathTest, AfterAConcurrentCollection) {
  mark_only_the_holder();
  holder->left = std::exchange(source->left, nullptr);
  EXPECT_DEATH(end_marking(), "check failed: a heap collection .* holds at offset 0");
}

TEST_F(CheckingDeathTest, AfterAGenerationalCollection) {
  program.run([&] { child->right = make(); });
  EXPECT_DEATH(collect(Collection::kGenerational), "check failed: a heap .* holds at offset 8");
}

TEST_F(CheckingDeathTest, AfterALocalCollection) {
  program.run([&] { child->right = make(); });
  EXPECT_DEATH(program.run([&] { auto_zone_collect(handle, AUTO_ZONE_COLLECT_LOCAL_COLLECTION); }),
               "check failed: a local collection .* holds at offset 8");
}

}  // namespace
}  // namespace libauto
