// Thread registration, thread-local blocks, stack clearing, and monitors.
#include <atomic>
#include <csignal>
#include <functional>
#include <map>
#include <memory>
#include <thread>

#include "tests/libauto/api/zone_fixture.h"

namespace zone_test {
namespace {

using Threads = EitherZone;
RUN_IN_EITHER_ZONE(Threads);

TEST_P(Threads, AStackIsARootOnlyWhileItsThreadIsRegistered) {
  Hidden block;
  Signal ready;
  Signal go_on;
  std::thread thread([&] {
    auto_zone_register_thread(zone);
    auto_zone_register_thread(zone);
    void* volatile held = allocate();
    block = Hidden(held);
    ready.raise();
    go_on.await();
    auto_zone_unregister_thread(zone);
    auto_zone_unregister_thread(zone);
    ready.raise();
    go_on.await();
    keep(held);
  });
  ready.await();
  EXPECT_TRUE(survives(block));
  go_on.raise();
  ready.await();
  EXPECT_FALSE(survives(block));
  go_on.raise();
  thread.join();
}

TEST_P(Threads, AnUnregisteredOneIsReportedOnceAndRegistered) {
  void** holder = allocate_retained();
  const std::vector<std::function<void()>> calls = {
      [] { auto_zone_assert_thread_registered(zone); },
      [] { allocate(); },
      [] { allocate(kLargeBytes); },
      [&] { store(holder, holder); },
  };
  for (std::size_t i = 0; i < (is_plain() ? 3 : calls.size()); ++i) {
    std::thread([&] {
      EXPECT_NE(log_of(calls[i]), "") << i;
      EXPECT_EQ(log_of(calls[0]), "") << i;
    }).join();
  }
  EXPECT_EQ(log_of(calls[0]), "") << "creating the zone registered this thread";
}

TEST_P(Threads, OneThatUnregisteredCanRegisterAgain) {
  void* volatile held = allocate();
  auto_zone_unregister_thread(zone);
  auto_zone_register_thread(zone);
  EXPECT_FALSE(is_local(held));
  EXPECT_TRUE(survives(Hidden(held)));
  EXPECT_TRUE(frees_garbage());
}

TEST_P(Threads, OneThatExitsLeavesItsBlocksToTheHeap) {
  Hidden block;
  std::thread([&] {
    auto_zone_register_thread(zone);
    block = unreferenced();
  }).join();
  EXPECT_EQ(apart([&] { return auto_zone_probe_unlocked(zone, block.get()); }), auto_is_auto);
  EXPECT_FALSE(survives(block));
}

// Collects from far down the stack, leaving `mark` there. Returns where.
__attribute__((noinline)) volatile std::uintptr_t* collect_deep_down(std::uintptr_t mark) {
  volatile std::uintptr_t frame[4096];
  frame[100] = mark;
  auto_collect(zone, AUTO_COLLECT_FULL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
  volatile std::uintptr_t* where = &frame[100];
  __asm__("" : "+r"(where));
  return where;
}

TEST_P(Threads, ClearingZeroesTheDeadStackThatACollectionScanned) {
  volatile std::uintptr_t live = 42;
  volatile std::uintptr_t* dead = collect_deep_down(42);
  const std::uintptr_t before = *dead;
  auto_zone_clear_stack(zone, 0);
  const std::uintptr_t after = *dead;
  EXPECT_EQ(before, 42U);
  EXPECT_EQ(after, 0U);
  EXPECT_TRUE(live == 42);
}

using LocalBlocks = BarrieredZone;

TEST_F(LocalBlocks, AreTheNewSmallUnretainedOnes) {
  void* batch[1];
  ASSERT_EQ(auto_zone_batch_allocate(zone, 32, AUTO_MEMORY_SCANNED, false, true, batch, 1), 1U);
  EXPECT_EQ(auto_zone_probe_unlocked(zone, allocate()), auto_is_auto | auto_is_local);
  EXPECT_EQ(auto_zone_probe_unlocked(zone, allocate(kLargeBytes)), auto_is_auto);
  EXPECT_EQ(auto_zone_probe_unlocked(zone, allocate_retained()), auto_is_auto);
  EXPECT_EQ(auto_zone_probe_unlocked(zone, batch[0]), auto_is_auto);
}

TEST_F(PlainZone, HasNoLocalBlocks) {
  const Hidden block = unreferenced();
  EXPECT_FALSE(apart([&] { return is_local(block.get()); }));
  collect_locally();
  auto_zone_reap_all_local_blocks(zone);
  EXPECT_TRUE(is_alive(block));
}

TEST_F(LocalBlocks, EscapeForGoodWithAllTheyReachByEveryRoute) {
  static void* global;
  static int key;
  void** shared = allocate_retained();
  const auto foreign = std::make_unique<void*[]>(3);
  auto** weak_slot = const_cast<const void**>(&foreign[2]);
  std::uintptr_t hidden_slot = 0;
  const std::map<std::string, std::function<void(void**)>> routes = {
      {"store", [&](void** block) { store(shared, block); }},
      {"interior store", [&](void** block) { store(shared, inside(block)); }},
      {"inline store", [&](void** block) { auto_store(shared, block); }},
      {"large holder", [&](void** block) { store(allocate(kLargeBytes), block); }},
      {"foreign slot", [&](void** block) { store(&foreign[0], block); }},
      {"memmove", [&](void** block) { auto_zone_write_barrier_memmove(zone, shared, &block, 8); }},
      {"retain", [&](void** block) { auto_zone_retain(zone, block); }},
      {"add root", [&](void** block) { auto_zone_add_root(zone, &foreign[1], block); }},
      {"root barrier", [&](void** block) { auto_zone_root_write_barrier(zone, &global, block); }},
      {"compare and swap",
       [&](void** block) { auto_zone_atomicCompareAndSwapPtr(zone, *shared, block, shared, 1); }},
      {"weak value", [&](void** block) { auto_assign_weak_reference(zone, block, weak_slot, {}); }},
      {"hidden weak value",
       [&](void** block) { auto_assign_hidden_weak_reference(block, &hidden_slot); }},
      {"weak holder",
       [&](void** block) {
         auto_assign_hidden_weak_reference(shared, reinterpret_cast<std::uintptr_t*>(block + 2));
       }},
      {"owner", [&](void** block) { auto_zone_set_associative_ref(zone, block, &key, shared); }},
      {"value", [&](void** block) { auto_zone_set_associative_ref(zone, shared, &key, block); }},
      {"hash", [&](void** block) { auto_zone_get_associative_hash(zone, block); }},
      {"share", [&](void** block) { auto_zone_share(zone, block); }},
      {"share interior", [&](void** block) { auto_zone_share(zone, inside(block)); }},
  };
  for (const auto& [name, escape] : routes) {
    void** chain[] = {allocate(), allocate(), allocate(2000)};
    void* bystander = allocate();
    store(chain[0], chain[1]);
    store(chain[1] + 3, inside(chain[2]));
    store(chain[2], chain[0]);
    store(bystander, chain[0]);
    for (void** block : chain) ASSERT_TRUE(is_local(block)) << name;
    escape(chain[0]);
    for (void** block : chain) EXPECT_FALSE(is_local(block)) << name;
    EXPECT_TRUE(is_local(bystander)) << name;

    void* later = allocate();
    auto_store(chain[1], later);
    EXPECT_FALSE(is_local(later)) << name << ", then a store into what escaped";
    collect_locally();
    EXPECT_FALSE(is_local(chain[0])) << name;
  }
  auto_zone_remove_root(zone, &foreign[1]);
  auto_assign_weak_reference(zone, nullptr, weak_slot, nullptr);
  auto_assign_hidden_weak_reference(nullptr, &hidden_slot);
}

TEST_F(LocalBlocks, StayLocalWhenStoredOnTheStackOrInLocalBlocks) {
  void* block = allocate();
  void* on_stack = nullptr;
  store(&on_stack, block);
  auto_store(&on_stack, block);
  auto_zone_root_write_barrier(zone, &on_stack, block);
  auto_store(allocate(), block);
  auto_zone_write_barrier_memmove(zone, allocate(), &on_stack, 8);
  store(block, allocate_retained());
  EXPECT_TRUE(is_local(block));
}

TEST_F(LocalBlocks, AreCollectedAndFinalizedByTheirThread) {
  static std::vector<std::thread::id> finalizers;
  finalize_with([](void**) { finalizers.push_back(std::this_thread::get_id()); });
  void** volatile holder = allocate();
  const Hidden held = store_new(holder);
  const Hidden garbage = unreferenced(48, AUTO_OBJECT_SCANNED);
  const Hidden escaped = unreferenced();
  apart([&] { auto_zone_share(zone, escaped.get()); });
  auto_collector_disable(zone);  // Which stops only heap collections.
  collect_locally();
  EXPECT_TRUE(is_alive(held));
  EXPECT_TRUE(is_alive(escaped));
  EXPECT_FALSE(is_alive(garbage));
  EXPECT_EQ(finalizers, std::vector{std::this_thread::get_id()});
  EXPECT_EQ(heap_collections(), 0U);
  EXPECT_EQ(statistics().thread_collections_total, 1U);
  EXPECT_EQ(statistics().thread_blocks_recovered_total, 1U);
  EXPECT_EQ(statistics().thread_bytes_recovered_total, 48U);
  keep(holder);
}

TEST_F(LocalBlocks, AreCollectedWithoutBeingAsked) {
  for (int i = 0; i < 1'000'000; ++i) allocate(64);
  EXPECT_GT(statistics().thread_collections_total, 0U);
  EXPECT_LT(statistics().malloc_statistics.size_in_use, 32U << 20);
}

TEST_F(LocalBlocks, LeaveTheirFinalizersToTheCollectorWhenAllocationCollects) {
  static std::atomic<int> finalized;
  static const std::thread::id allocator = std::this_thread::get_id();
  finalize_with([](void**) {
    ++finalized;
    ASSERT_NE(std::this_thread::get_id(), allocator);
  });
  apart([] {
    for (int i = 0; i < 200'000; ++i) allocate(128, AUTO_OBJECT_SCANNED);
  });
  collect();
  collect();
  EXPECT_EQ(finalized, 200'000);
}

TEST_F(LocalBlocks, AreAllReapedReachableOrNot) {
  static int finalized;
  finalize_with([](void**) { ++finalized; });
  void* reachable = allocate(32, AUTO_OBJECT_SCANNED);
  void* shared = allocate(32, AUTO_OBJECT_SCANNED);
  auto_zone_share(zone, shared);
  auto_zone_reap_all_local_blocks(zone);
  EXPECT_EQ(finalized, 1);
  EXPECT_FALSE(auto_zone_is_valid_pointer(zone, reachable));
  EXPECT_TRUE(auto_zone_is_valid_pointer(zone, shared));
}

TEST_F(LocalBlocks, HoldGlobalBlocksOnlyWhileTheyAreReachable) {
  const auto hold_global = [](void* holder) {
    void* block = allocate();
    auto_zone_share(zone, block);
    store(holder, block);
    return block;
  };
  void** volatile reachable = allocate();
  const Hidden kept = apart([&] { return hold_global(reachable); });
  const Hidden dropped = apart([&] { return hold_global(allocate()); });
  EXPECT_TRUE(survives(kept, AUTO_COLLECT_GENERATIONAL_COLLECTION));
  EXPECT_FALSE(survives(dropped));
  keep(reachable);
}

TEST_F(LocalBlocks, OnceSharedBelongToWhoeverHoldsThem) {
  const Hidden block = unreferenced();
  apart([&] { auto_zone_share(zone, block.get()); });
  Signal taken;
  Signal done;
  std::thread taker([&] {
    auto_zone_register_thread(zone);
    void* volatile held = block.get();
    taken.raise();
    done.await();
    keep(held);
  });
  taken.await();
  collect_locally();
  EXPECT_TRUE(survives(block));
  done.raise();
  taker.join();
  EXPECT_FALSE(survives(block));
}

TEST(Monitors, AreRecursiveAndExcludeOtherThreads) {
  auto_monitor_t* monitor = auto_monitor_create("counter");
  const auto other_can_enter = [&] {
    bool entered = false;
    std::thread([&] {
      entered = auto_monitor_try_enter(monitor) && auto_monitor_exit(monitor);
    }).join();
    return entered;
  };
  auto_monitor_enter(monitor);
  EXPECT_TRUE(auto_monitor_try_enter(monitor));
  EXPECT_TRUE(auto_monitor_exit(monitor));
  EXPECT_FALSE(other_can_enter());
  EXPECT_TRUE(auto_monitor_exit(monitor));
  EXPECT_TRUE(other_can_enter());

  volatile int counter = 0;
  const auto count = [&] {
    for (int i = 0; i < 100'000; ++i) {
      auto_monitor_enter(monitor);
      counter = counter + 1;
      auto_monitor_exit(monitor);
    }
  };
  std::thread others[] = {std::thread(count), std::thread(count), std::thread(count)};
  for (std::thread& other : others) other.join();
  EXPECT_TRUE(counter == 300'000);
  EXPECT_TRUE(auto_monitor_destroy(monitor));
}

TEST(Monitors, WaitingReleasesEveryEntryAndTakesThemBack) {
  auto_monitor_t* monitor = auto_monitor_create(nullptr);
  bool ready = false;
  auto_monitor_enter(monitor);
  auto_monitor_enter(monitor);
  std::thread notifier([&] {
    auto_monitor_enter(monitor);
    ready = true;
    EXPECT_TRUE(auto_monitor_notify_all(monitor));
    auto_monitor_exit(monitor);
  });
  while (!ready) ASSERT_TRUE(auto_monitor_wait(monitor));
  EXPECT_TRUE(auto_monitor_exit(monitor));
  EXPECT_TRUE(auto_monitor_exit(monitor));
  notifier.join();
}

TEST(Monitors, MisuseIsReportedByName) {
  auto_monitor_t* monitor = auto_monitor_create("misused");
  const auto is_refused = [&](boolean_t (*call)(auto_monitor_t*)) {
    return log_of([&] { EXPECT_FALSE(call(monitor)); }).find("misused") != std::string::npos;
  };
  EXPECT_TRUE(is_refused(auto_monitor_exit));
  EXPECT_TRUE(is_refused(auto_monitor_wait));
  EXPECT_TRUE(is_refused(auto_monitor_notify_all));
  auto_monitor_enter(monitor);
  std::thread([&] { EXPECT_TRUE(is_refused(auto_monitor_exit)); }).join();
  EXPECT_TRUE(is_refused(auto_monitor_destroy));
  EXPECT_TRUE(auto_monitor_exit(monitor));
}

// Entering the collector puts off signals and cancellation, and a pause can come at any point of
// that.
TEST_F(BarrieredZone, APauseLeavesAThreadsSignalsAndCancellationAsTheyWere) {
  std::atomic<bool> is_done = false;
  std::thread entering([&] {
    auto_zone_register_thread(zone);
    for (bool is_unchanged = true; is_unchanged && !is_done;) {
      auto_zone_collect(zone, AUTO_ZONE_COLLECT_LOCAL_COLLECTION);
      auto_zone_clear_stack(zone, 0);
      int state = PTHREAD_CANCEL_DISABLE;
      pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
      sigset_t blocked;
      pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
      is_unchanged = state == PTHREAD_CANCEL_ENABLE && sigismember(&blocked, SIGUSR1) == 0;
      EXPECT_TRUE(is_unchanged);
    }
  });
  for (int pause = 0; pause < 300; ++pause) collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
  is_done = true;
  entering.join();
}

// Both threads write to the same cell. `is_freed` is relaxed and orders nothing, so TSan reports a
// race unless the collector itself orders the two writes.
TEST_F(BarrieredZone, AThreadReusesACellThatAnotherHasFreedInItsSpan) {
  void** const hole = allocate_retained();
  allocate_retained();
  void** const freed = allocate_retained();
  auto_zone_free(zone, hole);
  collect();
  ASSERT_EQ(allocate_retained(), hole) << "this thread owns the span again";

  std::atomic<bool> is_freed = false;
  std::thread other([&] {
    auto_zone_register_thread(zone);
    freed[1] = freed;
    auto_zone_free(zone, freed);
    is_freed.store(true, std::memory_order_relaxed);
  });
  while (!is_freed.load(std::memory_order_relaxed)) std::this_thread::yield();
  void** const reused = allocate_retained();
  EXPECT_EQ(reused, freed);
  EXPECT_EQ(reused[1], nullptr);
  other.join();
}

TEST_P(Threads, OneThatWaitsForAMonitorDoesNotHoldUpACollection) {
  auto_monitor_t* monitor = auto_monitor_create("held");
  Hidden block;
  Signal ready;
  auto_monitor_enter(monitor);
  std::thread waiter([&] {
    auto_zone_register_thread(zone);
    void* volatile held = allocate();
    block = Hidden(held);
    ready.raise();
    auto_monitor_enter(monitor);
    auto_monitor_exit(monitor);
  });
  ready.await();
  for (int i = 0; i < 10; ++i) EXPECT_TRUE(survives(block));
  auto_monitor_exit(monitor);
  waiter.join();
}

}  // namespace
}  // namespace zone_test
