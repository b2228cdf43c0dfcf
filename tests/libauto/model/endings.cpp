#include "tests/libauto/model/endings.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "tests/libauto/model/worker.h"

extern "C" [[gnu::weak]] void __asan_handle_no_return();

namespace model {
namespace {

constexpr std::size_t kMostVictims = 6;  // In one round.

struct Victim {
  std::uint64_t seed;
  std::uint64_t steps;
  std::vector<Shadow*>& shadows;
  Worker* worker = nullptr;
  bool is_waiting = false;
};

void take_steps(Victim& victim) {
  for (std::uint64_t step = 0; step < victim.steps; ++step) victim.worker->step();
}

void clean_up(void* erased) {
  // ASan does not hear of the frames that a cancellation has unwound.
  if (__asan_handle_no_return != nullptr) __asan_handle_no_return();
  Victim& victim = *static_cast<Victim*>(erased);
  require(victim.is_waiting, "a call of the collector's was a cancellation point");
  take_steps(victim);
  victim.worker->finish();
  for (Shadow* shadow : victim.worker->take_new_shadows()) victim.shadows.push_back(shadow);
}

void wait_to_be_cancelled() {
#ifdef LIBAUTO_UNDER_TSAN
  // TSan loses track of a thread that is cancelled inside one of its interceptors.
  for (;; pthread_testcancel()) std::this_thread::yield();
#else
  for (;;) pause();
#endif
}

void* run_victim(void* erased) {
  Victim& victim = *static_cast<Victim*>(erased);
  auto_zone_register_thread(world->zone);
  Worker worker(victim.seed);
  victim.worker = &worker;
  pthread_cleanup_push(clean_up, erased);
  take_steps(victim);
  victim.is_waiting = true;
  wait_to_be_cancelled();
  pthread_cleanup_pop(0);
  return nullptr;
}

constexpr int kLastWorkers = 3;
std::atomic<std::uint64_t> steps_of_last_round;
std::uint64_t steps_during_exit;

void await_steps(std::uint64_t count) {
  for (const std::uint64_t end = steps_of_last_round + count; steps_of_last_round < end;) {
    usleep(100);
  }
}

// Its destructor is registered before main() starts.
const struct LastGlobal {
  ~LastGlobal() {
    if (steps_during_exit == 0) return;
    world->globals_are_gone = true;
    await_steps(steps_during_exit);
    std::printf("exited while %d threads were at work\n", kLastWorkers);
  }
} last_global;

}  // namespace

Canceller::Canceller(std::uint64_t seed, std::uint64_t steps_each)
    : thread_([this, seed, steps_each] {
        std::mt19937_64 random(seed);
        do {
          Victim victim{random(), steps_each, shadows_};
          pthread_t thread;
          require(pthread_create(&thread, nullptr, run_victim, &victim) == 0, "no thread started");
          usleep(random() % 4000);
          pthread_cancel(thread);
          void* result = nullptr;
          pthread_join(thread, &result);
          require(result == PTHREAD_CANCELED, "a thread was not cancelled");
          ++count_;
        } while (!is_stopping_ && count_ < kMostVictims);
      }) {}

std::size_t Canceller::stop() {
  is_stopping_ = true;
  thread_.join();
  world->shadows.insert(world->shadows.end(), shadows_.begin(), shadows_.end());
  return count_;
}

void start_last_round(std::uint64_t seed, std::uint64_t steps) {
  steps_during_exit = steps;
  std::mt19937_64 random(seed);
  const bool main_returns = random() % 2 == 0;
  for (int number = 0; number < kLastWorkers; ++number) {
    std::thread([steps, own_seed = random(), exits = number == 0 && !main_returns] {
      auto_zone_register_thread(world->zone);
      Worker worker(own_seed);
      for (;; worker.step()) {
        if (++steps_of_last_round > steps && exits) std::exit(0);
      }
    }).detach();
  }
  await_steps(main_returns ? steps : UINT64_MAX / 2);
}

}  // namespace model
