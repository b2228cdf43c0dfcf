// Ways in which the program's code could run, or a thread unwind, while the collector is at work.
#include <pthread.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <functional>
#include <stdexcept>

#include "tests/libauto/process/busy_threads.h"

namespace zone_test {
namespace {

// Collects with one pause, in which the collecting thread calls `action`.
void collect_and_in_the_pause(const std::function<void()>& action) {
  static const std::function<void()>* pending;
  pending = &action;
  void** object = allocate(32, AUTO_OBJECT_SCANNED);
  auto_zone_share(zone, object);
  auto_collection_parameters(zone)->layout_for_address = [](auto_zone_t*, void*) {
    if (const auto* once = __atomic_exchange_n(&pending, nullptr, __ATOMIC_SEQ_CST)) (*once)();
    return static_cast<const unsigned char*>(nullptr);
  };
  collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
  keep(object);
  auto_collection_parameters(zone)->layout_for_address = nullptr;
  EXPECT_EQ(pending, nullptr) << "there was no pause";
}

// Runs `action` on a thread that no pause stops, while the world is stopped.
void collect_while_another_thread(const std::function<void()>& action) {
  Signal paused;
  Signal acted;
  std::thread unregistered([&] {
    paused.await();
    action();
    acted.raise();
  });
  collect_and_in_the_pause([&] {
    paused.raise();
    acted.await();
  });
  unregistered.join();
}

// A registered thread that may be cancelled, with a cleanup handler.
class Victim {
 public:
  explicit Victim(std::function<void()> body) : body_(std::move(body)) {
    pthread_create(&thread, nullptr, run, this);
    started_.await();
  }

  bool ends_by_cancellation() const {
    void* result = nullptr;
    return pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED;
  }

  pthread_t thread{};
  std::atomic<bool> has_cleaned_up = false;

 private:
  static void* run(void* erased) {
    auto& self = *static_cast<Victim*>(erased);
    auto_zone_register_thread(zone);
    pthread_cleanup_push([](void* victim) { static_cast<Victim*>(victim)->has_cleaned_up = true; },
                         erased);
    self.started_.raise();
    self.body_();
    pthread_cleanup_pop(0);
    return nullptr;
  }

  std::function<void()> body_;
  Signal started_;
};

void read_for_ever() {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  for (char byte = 0; read(ends[0], &byte, 1) != 0;) continue;
}

// The first pthread_cancel loads a library, which would wait for the pause to end.
void prepare_to_cancel() {
  Victim first(read_for_ever);
  pthread_cancel(first.thread);
  ASSERT_TRUE(first.ends_by_cancellation());
}

void expect_cancellation_to_wait_for_the_pause(const std::function<void()>& body) {
  prepare_to_cancel();
  // The rounds find the victim at different points, such as asleep in its system call or not yet.
  for (int round = 0; round < 4; ++round) {
    Victim victim(body);
    usleep(2000 * round);
    collect_while_another_thread([&] {
      pthread_cancel(victim.thread);
      usleep(10'000);  // Only gives a fault the time to show.
      EXPECT_FALSE(victim.has_cleaned_up);
    });
    EXPECT_TRUE(victim.ends_by_cancellation());
    EXPECT_TRUE(victim.has_cleaned_up);
  }
  EXPECT_TRUE(frees_garbage());
}

using Interruptions = EitherZone;
RUN_IN_EITHER_ZONE(Interruptions);

TEST_P(Interruptions, AThreadParkedInASystemCallIsCancelledAfterThePause) {
  expect_cancellation_to_wait_for_the_pause(read_for_ever);
}

TEST_P(Interruptions, AThreadParkedWhileItAllocatesIsCancelledAfterThePause) {
  auto_collection_parameters(zone)->collection_threshold = SIZE_MAX;
  expect_cancellation_to_wait_for_the_pause([] {
    for (;; pthread_testcancel()) auto_zone_free(zone, auto_zone_malloc(zone, 16));
  });
}

[[noreturn, gnu::noinline]] void spin() {
  for (;;) asm volatile("");
}

TEST_P(Interruptions, AsynchronousCancellationWaitsForThePauseToo) {
  expect_cancellation_to_wait_for_the_pause([] {
    // Through a pointer, so that the compiler describes this call to the unwinder.
    static void (*volatile spin_until_cancelled)() = [] {
      pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
      spin();
    };
    spin_until_cancelled();
  });
}

TEST_P(Interruptions, NoCallIsACancellationPoint) {
  finalize_with([](void**) { pthread_testcancel(); });
  std::atomic<bool> has_returned = false;
  Victim victim([&] {
    const std::string log = testing::TempDir() + "/allocations-" + std::to_string(getpid());
    pthread_cancel(pthread_self());
    collect_and_in_the_pause([] { pthread_testcancel(); });
    unreferenced(32, AUTO_OBJECT_SCANNED);
    collect_locally();
    auto_set_allocation_log_file(log.c_str());
    auto_set_allocation_log_file(nullptr);
    unlink(log.c_str());
    has_returned = true;
    pthread_testcancel();
  });
  EXPECT_TRUE(victim.ends_by_cancellation());
  EXPECT_TRUE(has_returned);
  EXPECT_TRUE(frees_garbage());
}

// glibc has every thread make the change, in the handler of a signal of its own.
TEST_P(Interruptions, AThreadMayChangeTheUserIdDuringAPause) {
  Signal ready;
  Signal done;
  std::thread parked([&] {
    auto_zone_register_thread(zone);
    ready.raise();
    done.await();
  });
  ready.await();
  collect_while_another_thread([] { EXPECT_EQ(setuid(getuid()), 0); });
  done.raise();
  parked.join();
}

sigjmp_buf out_of_handler;

void jump_out_of(int signal) {
  std::signal(signal, [](int) { siglongjmp(out_of_handler, 1); });
}

// Stale frozen roots would hide the list, and a lock left held would hang the other thread.
[[gnu::noinline]] void expect_this_thread_to_be_whole() {
  void** volatile list = make_list(10);
  std::thread([] {
    auto_zone_register_thread(zone);
    EXPECT_TRUE(frees_garbage());
  }).join();
  EXPECT_TRUE(is_whole_list(list, 10));
  int cancel_state = -1;
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancel_state);
  EXPECT_EQ(cancel_state, PTHREAD_CANCEL_ENABLE);
}

TEST_P(Interruptions, AHandlerMayJumpOutOfACallThatCollects) {
  jump_out_of(SIGUSR1);
  static const std::function<void()> interrupt = [] { raise(SIGUSR1); };
  if (sigsetjmp(out_of_handler, 1) == 0) {
    collect_and_in_the_pause(interrupt);
    FAIL() << "the signal was lost";
  }
  expect_this_thread_to_be_whole();
}

TEST_P(Interruptions, AHandlerMayJumpOutOfAWaitForFinalizers) {
  static const pthread_t waiter = pthread_self();
  static Signal has_jumped;
  finalize_with([](void**) {
    pthread_kill(waiter, SIGUSR1);
    has_jumped.await();
  });
  jump_out_of(SIGUSR1);
  unreferenced(32, AUTO_OBJECT_SCANNED);
  if (sigsetjmp(out_of_handler, 1) == 0) {
    collect();
    FAIL() << "it did not wait";
  }
  has_jumped.raise();
  expect_this_thread_to_be_whole();
}

void* unwritable_page() {
  return mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

TEST(Interruption, AThreadThatJumpedOutOfABarrierIsNamedAndNothingIsFreed) {
  create_zone(0);
  jump_out_of(SIGSEGV);
  static std::atomic<bool> has_jumped;
  std::thread([] {
    auto_zone_register_thread(zone);
    if (sigsetjmp(out_of_handler, 1) == 0) store(unwritable_page(), nullptr);
    has_jumped = true;
    spin();
  }).detach();
  while (!has_jumped) std::this_thread::yield();
  const std::string log = log_of([] { EXPECT_FALSE(frees_garbage()); });
  EXPECT_NE(log.find("has not returned"), std::string::npos) << log;
}

TEST(Interruption, AThreadThatEndsInsideABarrierEndsTheProcess) {
  const auto end_inside_a_barrier = [] {
    create_zone(0);
    jump_out_of(SIGSEGV);
    std::thread([] {
      auto_zone_register_thread(zone);
      if (sigsetjmp(out_of_handler, 1) == 0) store(unwritable_page(), nullptr);
    }).join();
  };
  EXPECT_DEATH(end_inside_a_barrier(), "ended inside an allocation or a barrier");
}

TEST(Interruption, ALayoutCallbackThatThrowsEndsTheProcess) {
  const auto throw_in_a_pause = [] {
    create_zone(AUTO_ZONE_PLAIN_STORES);
    collect_and_in_the_pause([] { throw std::runtime_error("from the callback"); });
  };
  EXPECT_DEATH(throw_in_a_pause(), "terminat");
}

TEST(Interruption, AFinalizerThatEndsTheCollectorThreadEndsTheProcess) {
  const auto end_the_thread = [] {
    create_zone(0);
    finalize_with([](void**) { pthread_exit(nullptr); });
    survives(unreferenced(32, AUTO_OBJECT_SCANNED));
  };
  EXPECT_DEATH(end_the_thread(), "ended the thread \"auto collector\"");
}

TEST(Interruption, AVisitorThatThrowsLetsTheOtherThreadsGoOn) {
  create_zone(0);
  allocate_retained();
  BusyThreads busy(1);
  auto_zone_visitor_t visitor = {sizeof visitor};
  visitor.visit_node = [](auto, auto, auto, auto, auto, auto) { throw std::runtime_error("stop"); };
  EXPECT_NE(log_of([&] { auto_zone_visit(zone, &visitor); }).find("stop"), std::string::npos);
  busy.await_progress();
}

TEST(Interruption, AFinalizerThatThrowsLeavesLocalCollectionsWorking) {
  create_zone(0);
  finalize_with([](void**) { throw std::runtime_error("from the finalizer"); });
  const Hidden object = unreferenced(32, AUTO_OBJECT_SCANNED);
  const std::string log = log_of([] { EXPECT_THROW(collect_locally(), std::runtime_error); });
  EXPECT_NE(log.find("a finalizer threw"), std::string::npos) << log;
  EXPECT_FALSE(is_alive(object));
  const Hidden later = unreferenced();
  collect_locally();
  EXPECT_FALSE(is_alive(later));
  expect_this_thread_to_be_whole();
}

TEST_P(Interruptions, ADeferredFinalizerThatThrowsDoesNotRunAgain) {
  finalize_with([](void**) { throw std::runtime_error("from the finalizer"); });
  auto_zone_defer_finalizers(zone, true);
  unreferenced(32, AUTO_OBJECT_SCANNED);
  collect();
  apart([] { EXPECT_THROW(auto_zone_run_finalizers(zone), std::runtime_error); });
  collect();
  EXPECT_EQ(auto_zone_run_finalizers(zone), 0U);
}

TEST_P(Interruptions, DisablingWaitsForTheCollectionThatIsUnderWay) {
  Signal paused;
  std::atomic<bool> has_returned = false;
  std::thread disabler([&] {
    paused.await();
    auto_collector_disable(zone);
    has_returned = true;
  });
  collect_and_in_the_pause([&] {
    paused.raise();
    while (auto_zone_is_enabled(zone)) std::this_thread::yield();
    usleep(10'000);  // Only gives a fault the time to show.
    EXPECT_FALSE(has_returned);
  });
  disabler.join();
  EXPECT_FALSE(frees_garbage());
}

TEST_P(Interruptions, DisablingDoesNotWaitForFinalizers) {
  static Signal entered;
  static Signal disabled;
  finalize_with([](void**) {
    entered.raise();
    disabled.await();
    auto_collector_disable(zone);
  });
  unreferenced(32, AUTO_OBJECT_SCANNED);
  auto_zone_collect(zone, AUTO_ZONE_COLLECT_FULL_COLLECTION);
  entered.await();
  auto_collector_disable(zone);
  disabled.raise();
  wait_for_collector();
  auto_collector_reenable(zone);
  EXPECT_FALSE(auto_zone_is_enabled(zone));
}

}  // namespace
}  // namespace zone_test
