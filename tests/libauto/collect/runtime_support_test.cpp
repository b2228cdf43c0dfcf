// The mechanisms that a language's runtime uses, in zones of both kinds and in each kind of
// collection. tests/end_to_end/boehm/ has them behind Boehm GC's interface.
#include "libauto/api/runtime_support.h"

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "libauto/collect/roots.h"
#include "tests/libauto/collect/stepped_zone.h"

namespace libauto {
namespace {

// What the callback and the procedure below push. They are the collector's only way to it.
struct Outside {
  auto_zone_t* zone;
  Node* root;
  Node* held_by_handle;
  std::size_t procedure_calls;
};
Outside* outside;

void push_root() { auto_private_push(outside->zone, outside->root, &outside->root); }
void (*root_callback)() = push_root;

void mark_handle(void* block, std::size_t, std::uintptr_t) {
  EXPECT_TRUE(has_stopped_world());
  ++outside->procedure_calls;
  auto_private_push(outside->zone, static_cast<Node*>(block)->left, nullptr);
  auto_private_push(outside->zone, outside->held_by_handle, &outside->held_by_handle);
}

class RuntimeSupport : public SteppedZone {
 protected:
  explicit RuntimeSupport(std::uint32_t flags = AUTO_ZONE_CHECKING) : SteppedZone(flags) {
    outside = owned_.get();
    outside->zone = handle;
  }

  Node* make_by_rule(const ScanRule& rule, std::size_t bytes = sizeof(Node)) {
    return make_typed(auto_private_add_type(handle, &rule), bytes);
  }
  Node* make_typed(std::uint16_t type, std::size_t bytes = sizeof(Node)) {
    return static_cast<Node*>(
        auto_private_allocate_typed(handle, bytes, 16, AUTO_MEMORY_ALL_POINTERS, type, nullptr));
  }
  static ScanRule procedure_rule() {
    ScanRule rule{};
    rule.call = mark_handle;
    return rule;
  }
  // Each call of `program.run` leaves nothing on that thread's stack.
  Node* made() {
    program.run([&] { last_made_ = address_of(make()); });
    return pointer_to<Node>(std::exchange(last_made_, 0));
  }

 private:
  std::unique_ptr<Outside> owned_ = std::make_unique<Outside>();
  Address last_made_ = 0;
};

TEST_F(RuntimeSupport, EachKindOfCollectionAsksTheRootCallbackAfresh) {
  program.run([&] { auto_private_set_root_callback(handle, &root_callback, nullptr); });
  for (const Collection collection : {Collection::kFull, Collection::kGenerational}) {
    const Node* garbage = made();
    outside->root = made();
    collect(collection);
    EXPECT_TRUE(is_alive(outside->root));
    EXPECT_FALSE(is_alive(garbage));
  }
  Node* late = made();
  begin_marking();
  mark_everything();
  outside->root = late;
  end_marking();
  EXPECT_TRUE(is_alive(late));

  const format::ZoneRecord& record = zone;
  ASSERT_EQ(zone.push_record, format::PushRecord::kComplete);
  ASSERT_EQ(record.pushes.count, 1U);
  const auto& entry = *pointer_to<format::PushEntry>(record.pushes.entries);
  EXPECT_EQ(entry.value, address_of(late));
  EXPECT_EQ(entry.slot, address_of(&outside->root));
}

TEST_F(RuntimeSupport, AProcedureIsCalledAgainForWhatNoBarrierHasSeen) {
  Node* block = nullptr;
  program.run([&] { auto_zone_retain(handle, block = make_by_rule(procedure_rule())); });
  const Node* passed_over = block->right = made();
  collect(Collection::kFull);
  EXPECT_FALSE(is_alive(passed_over));
  block->right = nullptr;

  outside->held_by_handle = made();
  collect(Collection::kGenerational);
  EXPECT_TRUE(is_alive(outside->held_by_handle));

  Node* late = made();
  begin_marking();
  const std::size_t calls = outside->procedure_calls;
  mark_everything();
  EXPECT_EQ(outside->procedure_calls, calls);
  outside->held_by_handle = late;
  end_marking();
  EXPECT_TRUE(is_alive(late));
}

TEST_F(RuntimeSupport, ProceduresAndAssociationsLeadToEachOther) {
  Node* last = nullptr;
  program.run([&] {
    const ScanRule rule = procedure_rule();
    const std::uint16_t type = auto_private_add_type(handle, &rule);
    last = make_retained();
    for (int link = 0; link < 4; ++link) {
      Node* block = make_typed(type);
      auto_zone_set_associative_ref(handle, last, handle, block);
      store(block->left, last = make());
    }
  });
  collect(Collection::kFull);
  EXPECT_TRUE(is_alive(last));
}

TEST_F(RuntimeSupport, HelpersLeaveProceduresToTheThreadThatCollects) {
  constexpr std::size_t kBlocks = 100'000;
  zone.most_markers = 3;
  Node** blocks = nullptr;
  program.run([&] {
    const ScanRule rule = procedure_rule();
    const std::uint16_t type = auto_private_add_type(handle, &rule);
    blocks = static_cast<Node**>(
        auto_zone_allocate_object(handle, kBlocks * sizeof(Node*), AUTO_MEMORY_SCANNED, 1, 1));
    for (std::size_t index = 0; index < kBlocks; ++index) {
      store(blocks[index], make_typed(type));
      store(blocks[index]->left, make());
    }
  });
  collect(Collection::kFull);
  EXPECT_TRUE(
      std::all_of(blocks, blocks + kBlocks, [&](Node* one) { return is_alive(one->left); }));
  // That is more than the record of so small a heap has room for.
  EXPECT_EQ(zone.push_record, format::PushRecord::kPartial);
}

TEST_F(RuntimeSupport, AMapRepeatsAndAppliesToDirtyCardsToo) {
  const std::uint64_t second_word = 2;
  ScanRule rule{};
  rule.map = address_of(&second_word);
  rule.map_bits = rule.period_words = 2;
  Node* array = nullptr;
  program.run([&] { auto_zone_retain(handle, array = make_by_rule(rule, 100 * sizeof(Node))); });
  for (const Collection collection : {Collection::kFull, Collection::kGenerational}) {
    program.run([&] {
      store(array[99].left, make());
      store(array[99].right, make());
    });
    collect(collection);
    EXPECT_FALSE(is_alive(array[99].left));
    EXPECT_TRUE(is_alive(array[99].right));
  }
}

TEST_F(RuntimeSupport, OverlappingExclusionsLeaveTheRestOfARange) {
  std::vector<Node*> range(8);
  for (Node*& slot : range) slot = made();
  program.run([&] {
    auto_private_add_root_range(handle, range.data(), range.data() + 7);
    auto_private_exclude_range(handle, &range[1], &range[4]);
    auto_private_exclude_range(handle, &range[2], &range[3]);
    auto_private_exclude_range(handle, &range[6], range.data() + 8);
  });
  collect(Collection::kFull);
  std::string alive;
  for (const Node* block : range) alive += is_alive(block) ? 'y' : 'n';
  EXPECT_EQ(alive, "ynnnyynn");
}

TEST_F(RuntimeSupport, AThreadThatIsAwayIsNotWaitedForAndComesBackByAllocating) {
  std::binary_semaphore is_away{0};
  std::binary_semaphore may_allocate{0};
  Address kept = 0;
  std::function<void()> while_away = [&] {
    is_away.release();
    may_allocate.acquire();
    EXPECT_TRUE(auto_private_thread_is_registered(handle));
    EXPECT_NE(auto_private_allocate(handle, 16, AUTO_MEMORY_SCANNED, nullptr), nullptr);
    EXPECT_EQ(peek(this_thread->stop_state), format::kRunning);
  };
  program.start([&] {
    Node* block = make();
    kept = ~address_of(block);
    // With the signal blocked, a pause that needed this thread would give up.
    const SignalSet earlier = change_signal_mask(SIG_BLOCK, signal_bit(published.stop_signal));
    const auto call = [](void* function) -> void* {
      (*static_cast<std::function<void()>*>(function))();
      return nullptr;
    };
    auto_private_call_away(call, &while_away);
    change_signal_mask(SIG_SETMASK, earlier);
    keep_visible(block);
  });
  is_away.acquire();
  collect(Collection::kFull);
  EXPECT_TRUE(is_alive(pointer_to(~kept)));
  may_allocate.release();
  program.wait();
}

// Such a thread may have left the stack that the word names out of the roots that it pushes.
TEST_F(RuntimeSupport, APauseDoesNotMarkWhileAThreadIsSwitchingStacks) {
  std::vector<char> other_stack(4096);
  const auto end = std::make_unique<void*>(other_stack.data());
  program.run([&] { auto_private_set_stack_end_slot(handle, end.get()); });
  const auto find = [&](bool may_try_again) {
    Stacks found = Stacks::kUnknown;
    with_world_stopped(zone.thread_mask(), kForever, [&](const WorldStopped& world) {
      found = find_stacks(zone, world, may_try_again);
    });
    return found;
  };
  EXPECT_EQ(find(true), Stacks::kSwitching);
  EXPECT_EQ(find(false), Stacks::kKnown);
  // The collection gives up waiting in the end, and goes by the stack pointer.
  const Node* garbage = made();
  program.run([&] { auto_private_set_root_callback(handle, &root_callback, nullptr); });
  outside->root = made();
  collect(Collection::kFull);
  EXPECT_FALSE(is_alive(garbage));
  EXPECT_TRUE(is_alive(outside->root));
  program.run([&] { auto_private_set_stack_end_slot(handle, nullptr); });
  EXPECT_EQ(find(true), Stacks::kKnown);
}

class PlainRuntimeSupport : public RuntimeSupport {
 protected:
  PlainRuntimeSupport() : RuntimeSupport(AUTO_ZONE_PLAIN_STORES | AUTO_ZONE_CHECKING) {}

  void* allocate(std::size_t bytes) {
    return auto_private_allocate(handle, bytes, AUTO_MEMORY_SCANNED, nullptr);
  }
};

TEST_F(PlainRuntimeSupport, AFreedCellIsNoBlockAndIsUsedFirst) {
  program.run([&] {
    void* freed = std::memset(allocate(100), 0xff, 100);
    auto_private_free(handle, freed, nullptr);
    auto_private_free(handle, freed, nullptr);
    EXPECT_FALSE(is_alive(freed));
    EXPECT_EQ(allocate(100), freed);
    EXPECT_EQ(std::string(static_cast<char*>(freed), 100), std::string(100, '\0'));
    EXPECT_NE(allocate(100), freed);
    auto_private_free(handle, freed, nullptr);
  });
  collect(Collection::kFull);
  EXPECT_EQ(zone.space.take_census().blocks, 0U);
  EXPECT_EQ(zone.span_bytes, 0U);
}

// The sweep would take a block that is born in an unswept span for dead.
TEST_F(PlainRuntimeSupport, ACellFreedBeforeItsSweepCanBeUsedAgain) {
  std::vector<void*> blocks(3);
  program.run([&] {
    for (void*& block : blocks) auto_zone_retain(handle, block = allocate(100));
  });
  ASSERT_TRUE(zone.cycle.mark(Collection::kFull, true));
  zone.cycle.finish();
  program.run([&] {
    for (void* block : {blocks[0], blocks[1]}) auto_private_free(handle, block, nullptr);
    for (void** block : {&blocks[0], &blocks[1]}) *block = allocate(100);
  });
  zone.space.finish_sweeping();
  for (const void* block : blocks) EXPECT_TRUE(is_alive(block));
}

TEST_F(PlainRuntimeSupport, ABlockThatIsKeptUnscannedIsNoMissedBarrier) {
  static void (*const keep)() = [] { auto_private_keep_unscanned(outside->zone, outside->root); };
  program.run([&] {
    auto_private_set_root_callback(handle, &keep, nullptr);
    outside->root = make();
    outside->root->left = make();
  });
  collect(Collection::kFull);
  ASSERT_TRUE(is_alive(outside->root));
  EXPECT_FALSE(is_alive(outside->root->left));

  // A retained block is a root, so it is scanned all the same.
  program.run([&] {
    auto_zone_retain(handle, outside->root);
    outside->root->left = make();
  });
  collect(Collection::kFull);
  EXPECT_TRUE(is_alive(outside->root->left));
}

}  // namespace
}  // namespace libauto
