// The signal that stops threads, in programs that have their own uses for signals.
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <functional>

#include "tests/libauto/process/busy_threads.h"

namespace zone_test {
namespace {

constexpr int kDefaultStopSignal = 41;

void wait_until_asleep(const std::atomic<pid_t>& thread) {
  for (std::string state; state != "S"; std::this_thread::yield()) {
    std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat") >> state >> state >> state;
  }
}

void set_all_signals(int how) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(how, &all, nullptr);
}

using Signals = EitherZone;
RUN_IN_EITHER_ZONE(Signals);

TEST_P(Signals, ARestartableSystemCallGoesOnAndErrnoIsKept) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  std::atomic<pid_t> id = 0;
  std::thread reader([&] {
    auto_zone_register_thread(zone);
    void** list = make_list(10);
    char byte = 0;
    id = gettid();
    errno = EDOM;
    EXPECT_EQ(read(ends[0], &byte, 1), 1);
    EXPECT_EQ(errno, EDOM);
    EXPECT_TRUE(is_whole_list(list, 10));
  });
  for (int i = 0; i < 10; ++i) {
    wait_until_asleep(id);
    EXPECT_TRUE(frees_garbage());
  }
  EXPECT_EQ(write(ends[1], "x", 1), 1);
  reader.join();
}

TEST_P(Signals, ACallThatLinuxNeverRestartsReturnsEintr) {
  std::atomic<pid_t> id = 0;
  std::atomic<bool> returned = false;
  std::thread sleeper([&] {
    auto_zone_register_thread(zone);
    id = gettid();
    EXPECT_EQ(poll(nullptr, 0, -1), -1);
    EXPECT_EQ(errno, EINTR);
    returned = true;
  });
  while (!returned) collect();
  sleeper.join();
}

TEST_P(Signals, AllocationKeepsErrno) {
  BusyThreads busy(1);
  errno = EDOM;
  for (int i = 0; i < 20'000; ++i) {
    auto_zone_share(zone, allocate(i % 500 == 0 ? kLargeBytes : 1000));
    ASSERT_EQ(errno, EDOM) << i;
  }
}

TEST_P(Signals, AnUnregisteredThreadIsNeverInterruptedAndOursTakeNoSignals) {
  collect();
  wait_for_collector(AUTO_ZONE_COLLECT_FULL_COLLECTION);  // The collector's threads now exist.
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  sigset_t usr1;
  sigemptyset(&usr1);
  sigaddset(&usr1, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &usr1, nullptr);
  std::atomic<pid_t> id = 0;
  std::thread sleeper([&] {
    pollfd input = {ends[0], POLLIN, 0};
    id = gettid();
    EXPECT_EQ(poll(&input, 1, -1), 1);
  });
  wait_until_asleep(id);
  kill(getpid(), SIGUSR1);  // Fatal if any thread has it unblocked.
  collect();
  EXPECT_EQ(sigwaitinfo(&usr1, nullptr), SIGUSR1);
  EXPECT_EQ(write(ends[1], "x", 1), 1);
  sleeper.join();
}

TEST_P(Signals, AStrayStopSignalDoesNothing) {
  raise(kDefaultStopSignal);
  EXPECT_TRUE(frees_garbage());
}

TEST_P(Signals, AThreadThatStartsWithAllBlockedStillStops) {
  Signal registered;
  Signal done;
  std::thread thread([&] {
    set_all_signals(SIG_BLOCK);
    auto_zone_register_thread(zone);
    registered.raise();
    done.await();
  });
  registered.await();
  EXPECT_EQ(log_of([] { EXPECT_TRUE(frees_garbage()); }), "");
  done.raise();
  thread.join();
}

TEST_P(Signals, ACollectionWaitsForAThreadThatBlocksThemBriefly) {
  Signal blocked;
  std::thread thread([&] {
    auto_zone_register_thread(zone);
    void** list = make_list(10);
    set_all_signals(SIG_BLOCK);
    blocked.raise();
    sigset_t pending;
    while (sigpending(&pending) == 0 && sigismember(&pending, kDefaultStopSignal) == 0) {
      std::this_thread::yield();
    }
    set_all_signals(SIG_UNBLOCK);
    EXPECT_TRUE(is_whole_list(list, 10));
  });
  blocked.await();
  EXPECT_EQ(log_of([] { EXPECT_TRUE(frees_garbage()); }), "");
  thread.join();
}

TEST_P(Signals, AThreadThatBlocksThemForGoodIsNamedAndLosesNothing) {
  Signal blocked;
  Signal done;
  std::thread thread([&] {
    pthread_setname_np(pthread_self(), "deaf");
    auto_zone_register_thread(zone);
    void** list = make_list(10);
    auto_zone_share(zone, list);
    set_all_signals(SIG_BLOCK);
    blocked.raise();
    done.await();
    EXPECT_TRUE(is_whole_list(list, 10));
  });
  blocked.await();
  const std::string log = log_of([] {
    collect();
    for (int i = 0; i < 10'000; ++i) auto_zone_share(zone, allocate(1000));
  });
  EXPECT_NE(log.find("\"deaf\""), std::string::npos) << log;
  done.raise();
  thread.join();
  EXPECT_TRUE(frees_garbage());
}

// Runs `obstruct` on a registered thread, which must sleep in it until `release` is called.
void expect_to_be_named(const char* reason, const std::function<void()>& obstruct,
                        const std::function<void(std::thread&)>& release) {
  std::atomic<pid_t> id = 0;
  std::thread thread([&] {
    pthread_setname_np(pthread_self(), "obstacle");
    auto_zone_register_thread(zone);
    id = gettid();
    obstruct();
  });
  wait_until_asleep(id);
  const std::string log = log_of([] { collect(); });
  EXPECT_NE(log.find("\"obstacle\""), std::string::npos) << log;
  EXPECT_NE(log.find(reason), std::string::npos) << log;
  release(thread);
  thread.join();
  EXPECT_TRUE(frees_garbage());
}

TEST(StopSignal, AThreadThatTakesItWithSigwaitIsNamed) {
  create_zone(0);
  expect_to_be_named(
      "sigwait",
      [] {
        set_all_signals(SIG_BLOCK);
        sigset_t all;
        sigfillset(&all);
        for (int taken = 0; taken != SIGUSR1;) sigwait(&all, &taken);
      },
      [](std::thread& thread) { pthread_kill(thread.native_handle(), SIGUSR1); });
}

TEST(StopSignal, AThreadThatSleepsInAHandlerInsideABarrierIsNamed) {
  create_zone(0);
  static Signal released;
  static void* page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::signal(SIGSEGV, [](int) {
    released.await();
    mprotect(page, 4096, PROT_READ | PROT_WRITE);
  });
  expect_to_be_named(
      "signal handler", [] { auto_zone_set_write_barrier(zone, page, nullptr); },
      [](std::thread&) { released.raise(); });
}

TEST_P(Signals, NoHandlerRunsOnTheCollectingThreadDuringItsPause) {
  static std::atomic<int> handled;
  static std::atomic<int> handled_in_pause;
  std::signal(SIGUSR1, [](int) { ++handled; });
  void** object = allocate(32, AUTO_OBJECT_SCANNED);
  auto_zone_share(zone, object);
  // A generational collection, like any in a plain zone, asks for layouts in its one pause.
  auto_collection_parameters(zone)->layout_for_address = [](auto_zone_t*, void*) {
    raise(SIGUSR1);
    handled_in_pause += handled;
    return static_cast<const unsigned char*>(nullptr);
  };
  collect(AUTO_COLLECT_GENERATIONAL_COLLECTION);
  keep(object);
  EXPECT_EQ(handled_in_pause, 0);
  EXPECT_EQ(handled, 1);
}

int own_signals;

void expect_collections_leave_the_default_signal_alone() {
  std::signal(kDefaultStopSignal, [](int) { ++own_signals; });
  EXPECT_EQ(log_of([] { create_zone(0); }), "");
  {
    BusyThreads busy(1);
    busy.await_progress();
    // The busy thread may have the end of its cells in a register, and so hold the block after
    // them.
    allocate_retained(kLargeBytes);
    const Hidden garbage = unreferenced(kLargeBytes);
    collect();
    // That thread may have put a small block at the same address already.
    EXPECT_LT(auto_zone_size(zone, garbage.get()), kLargeBytes);
    raise(kDefaultStopSignal);
  }
  EXPECT_EQ(own_signals, 1);
}

TEST(StopSignal, IsChosenByACallBeforeTheFirstZone) {
  for (int unusable : {-1, 0, SIGKILL, SIGSTOP, SIGSEGV, 32, 65}) {
    EXPECT_FALSE(auto_set_stop_signal(unusable)) << unusable;
  }
  EXPECT_TRUE(auto_set_stop_signal(SIGUSR2));
  expect_collections_leave_the_default_signal_alone();
  EXPECT_FALSE(auto_set_stop_signal(SIGUSR1));
}

TEST(StopSignal, IsChosenByTheEnvironment) {
  setenv("AUTO_STOP_SIGNAL", "50", 1);
  expect_collections_leave_the_default_signal_alone();
}

TEST(StopSignal, ReplacingTheProgramsHandlerIsReported) {
  std::signal(kDefaultStopSignal, [](int) {});
  EXPECT_NE(log_of([] { create_zone(0); }).find("AUTO_STOP_SIGNAL"), std::string::npos);
}

}  // namespace
}  // namespace zone_test
