// Things that start and end during collections: threads, libraries, children and the process.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <cstdio>
#include <cstdlib>

#include "tests/libauto/process/busy_threads.h"
#include "tests/libauto/process/plugin.h"

namespace zone_test {
namespace {

// Runs `body` in a child process, which ends with exit(). True if nothing failed there.
template <class Body>
bool succeeds_in_child(Body body) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    body();
    std::exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

using Lifetimes = EitherZone;
RUN_IN_EITHER_ZONE(Lifetimes);

TEST_P(Lifetimes, ThreadsComeAndGoDuringCollections) {
  void** results = allocate_retained(4 * sizeof(void*));
  BusyThreads busy(1);
  for (int round = 0; round < 100; ++round) {
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([=] {
        auto_zone_register_thread(zone);
        store(&results[i], make_list(100));
        make_list(100);
        if (i == 0) auto_zone_unregister_thread(zone);
      });
    }
    for (std::thread& thread : threads) thread.join();
    if (round % 10 == 0) busy.await_progress();
    for (int i = 0; i < 4; ++i) ASSERT_TRUE(is_whole_list(results[i], 100));
  }
}

TEST_P(Lifetimes, AThreadMayAllocateInItsLastDestructorsOrBeCancelled) {
  static void** result;
  result = allocate_retained();
  pthread_key_t key = 0;
  pthread_key_create(&key, [](void*) {
    auto_zone_register_thread(zone);
    void** list = make_list(10);
    collect();
    store(result, list);
  });
  const auto allocate_until_cancelled = [](void* chosen_key) -> void* {
    auto_zone_register_thread(zone);
    pthread_setspecific(*static_cast<pthread_key_t*>(chosen_key), chosen_key);
    for (;; pthread_testcancel()) {
      make_list(10);
      collect();
    }
  };
  pthread_t thread;
  pthread_create(&thread, nullptr, allocate_until_cancelled, &key);
  pthread_cancel(thread);
  pthread_join(thread, nullptr);
  collect();
  EXPECT_TRUE(is_whole_list(*result, 10));
  EXPECT_EQ(statistics().malloc_statistics.blocks_in_use, 11U);
}

TEST_P(Lifetimes, AThousandThreadsKeepTheirBlocks) {
  constexpr int kThreads = 1000;
  std::barrier meeting(kThreads + 1);
  std::atomic<int> intact = 0;
  std::vector<std::thread> threads;
  for (int i = 0; i < kThreads; ++i) {
    threads.emplace_back([&] {
      auto_zone_register_thread(zone);
      void** list = make_list(10);
      meeting.arrive_and_wait();
      meeting.arrive_and_wait();
      intact += is_whole_list(list, 10);
    });
  }
  meeting.arrive_and_wait();
  collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
  EXPECT_TRUE(frees_garbage());
  meeting.arrive_and_wait();
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(intact, kThreads);
  collect();
  EXPECT_EQ(statistics().malloc_statistics.blocks_in_use, 0U);
}

TEST_P(Lifetimes, AChildForkedAtAnyMomentAllocatesCollectsAndFinalizes) {
  static std::atomic<int> finalized;
  finalize_with([](void**) { ++finalized; });
  void** list = make_list(1000);
  BusyThreads busy(2);
  for (int round = 0; round < 25; ++round) {
    if (round % 2 == 0) busy.await_progress();
    auto_zone_collect(zone, AUTO_ZONE_COLLECT_FULL_COLLECTION | AUTO_ZONE_COLLECT_COALESCE);
    ASSERT_TRUE(succeeds_in_child([&] {
      void** new_list = make_list(1000);
      unreferenced(32, AUTO_OBJECT_SCANNED);
      collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
      scrub_stack();  // That collection ran on this stack, and marked the other threads' old
                      // blocks.
      wait_for_collector(AUTO_ZONE_COLLECT_EXHAUSTIVE_COLLECTION);
      EXPECT_EQ(finalized, 1);
      EXPECT_TRUE(is_whole_list(list, 1000) && is_whole_list(new_list, 1000));
      EXPECT_EQ(statistics().malloc_statistics.blocks_in_use, 2000U) << "only this thread's";
      BusyThreads(1).await_progress();
    }));
  }
}

TEST_P(Lifetimes, AChildForgetsTheSlotsOnTheStacksOfThreadsThatAreGone) {
  static thread_local void* stored_root;
  Signal ready;
  Signal done;
  std::vector<void*> slots;
  std::thread thread([&] {
    auto_zone_register_thread(zone);
    void* root = nullptr;
    uintptr_t weak = 0;
    auto_zone_add_root(zone, &root, allocate());
    auto_zone_add_root(zone, &stored_root, allocate());
    auto_assign_hidden_weak_reference(root, &weak);
    slots = {&root, &weak, &stored_root};
    ready.raise();
    done.await();
    auto_assign_hidden_weak_reference(nullptr, &weak);
    auto_zone_remove_root(zone, &root);
    auto_zone_remove_root(zone, &stored_root);
  });
  ready.await();
  EXPECT_TRUE(succeeds_in_child([&] {
    // As the C library does when it has more unused stacks than it keeps.
    for (void* slot : slots) {
      munmap(static_cast<char*>(slot) - reinterpret_cast<uintptr_t>(slot) % 4096, 4096);
    }
    collect();
    _exit(statistics().malloc_statistics.blocks_in_use == 0 ? 0 : 1);
  }));
  done.raise();
  thread.join();
}

TEST_P(Lifetimes, AFinalizerMayFork) {
  static bool child_succeeded;
  finalize_with([](void**) {
    const pid_t child = fork();
    if (child == 0) _exit(is_whole_list(make_list(100), 100) ? 0 : 1);
    int status = -1;
    child_succeeded = waitpid(child, &status, 0) == child && status == 0;
  });
  EXPECT_FALSE(survives(unreferenced(32, AUTO_OBJECT_SCANNED)));
  EXPECT_TRUE(child_succeeded);
}

TEST_P(Lifetimes, ALibrarysRootsComeAndGoWithIt) {
  for (int round = 0; round < 3; ++round) {
    void* library = apart([] { return Hidden(dlopen(PLUGIN_FILE, RTLD_NOW)); }).get();
    ASSERT_NE(library, nullptr) << dlerror();
    const Hidden block = apart([&] { return *plugin_of(library)->global_slot; });
    EXPECT_TRUE(survives(block));
    dlclose(library);
    ASSERT_EQ(dlopen(PLUGIN_FILE, RTLD_NOW | RTLD_NOLOAD), nullptr);
    EXPECT_FALSE(survives(block));
  }
}

TEST_P(Lifetimes, FreeingABlockLeavesAnUnloadedLibrarysWeakSlotAlone) {
  void* library = dlopen(PLUGIN_FILE, RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  void* block = auto_zone_malloc(zone, 32);
  auto_assign_weak_reference(zone, block, const_cast<const void**>(plugin_of(library)->global_slot),
                             nullptr);
  dlclose(library);
  auto_zone_free(zone, block);
  EXPECT_FALSE(auto_zone_is_valid_pointer(zone, block));
}

TEST_P(Lifetimes, LibrariesAreLoadedAndUnloadedDuringCollections) {
  BusyThreads busy(2);
  for (int round = 0; round < 400; ++round) {
    void* library = dlopen(PLUGIN_FILE, RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    *plugin_of(library)->thread_slot() = allocate();
    if (round % 10 == 0) busy.await_progress();
    ASSERT_GE(auto_zone_size(zone, *plugin_of(library)->global_slot), 100U);
    dlclose(library);
  }
}

TEST_P(Lifetimes, TheProcessExitsWhileOtherThreadsCollect) {
  for (int round = 0; round < 15; ++round) {
    ASSERT_TRUE(succeeds_in_child([] {
      std::atexit([] {
        void** list = make_list(10);
        collect();
        if (!is_whole_list(list, 10)) _exit(1);
      });
      (new BusyThreads(2))->await_progress();
      auto_zone_collect(zone, AUTO_ZONE_COLLECT_EXHAUSTIVE_COLLECTION);
    }));
  }
}

TEST_P(Lifetimes, TheProcessExitsFromAFinalizerOrWhileOneIsStuck) {
  EXPECT_TRUE(succeeds_in_child([] {
    finalize_with([](void**) { std::exit(0); });
    unreferenced(32, AUTO_OBJECT_SCANNED);
    collect();
    ADD_FAILURE() << "the finalizer did not run";
  }));
  EXPECT_TRUE(succeeds_in_child([] {
    static Signal entered;
    finalize_with([](void**) {
      entered.raise();
      Signal().await();
    });
    unreferenced(32, AUTO_OBJECT_SCANNED);
    auto_zone_collect(zone, AUTO_ZONE_COLLECT_FULL_COLLECTION);
    entered.await();
  }));
}

TEST_P(Lifetimes, FinalizersAllocateKeepAndAskForCollections) {
  static void** kept;
  static std::atomic<int> finalized;
  kept = allocate_retained(100 * sizeof(void*));
  finalize_with([](void** object) {
    void** list = make_list(50);
    for (int i = 0; i < 100; ++i) allocate(1000);  // Together, far past the threshold.
    allocate(kLargeBytes);
    collect_locally();
    collect();
    EXPECT_TRUE(is_whole_list(list, 50));
    store(&kept[finalized++], list);
    if (object[1] == nullptr) allocate(32, AUTO_OBJECT_SCANNED)[1] = zone;  // One more to finalize.
  });
  for (bool locally : {true, false}) {
    for (int i = 0; i < 25; ++i) unreferenced(32, AUTO_OBJECT_SCANNED);
    locally ? collect_locally() : collect();
  }
  wait_for_collector();
  collect(AUTO_COLLECT_EXHAUSTIVE_COLLECTION);
  ASSERT_EQ(finalized, 100);
  for (int i = 0; i < 100; ++i) EXPECT_TRUE(is_whole_list(kept[i], 50));
}

}  // namespace
}  // namespace zone_test
