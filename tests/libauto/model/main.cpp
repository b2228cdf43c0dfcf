// The model test. In each round, 1 to 8 new threads do every operation at random beside a shadow
// graph, while short-lived ones are cancelled. The heap is audited when they pause, and again when
// they have exited. The process ends in the middle of one more round. The seed fixes each thread's
// dice, but not how the threads interleave.
#include <algorithm>
#include <barrier>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <string_view>
#include <thread>

#include "tests/libauto/model/audit.h"
#include "tests/libauto/model/endings.h"
#include "tests/libauto/model/worker.h"

namespace model {
namespace {

constexpr char kUsage[] =
    "usage: model_test [--plain] [--checking] [--stress] [--seed N] [--seconds N] [--threads N]\n"
    "                  [--steps N] [--skip-barriers] [--leak]\n"
    "It runs a round for each number of threads, then more until the time is up. --steps is the\n"
    "average for a round. The last two options are faults that it must notice.\n";

constexpr std::uint64_t kMostThreads = 8;

struct Options {
  std::uint32_t zone_flags = 0;
  std::uint64_t seed = std::random_device()();
  std::uint64_t seconds = 0;
  std::uint64_t threads = 0;  // Each number in turn.
  std::uint64_t steps = 40'000;
  Fault fault = Fault::kNone;
};

bool parse(std::vector<std::string_view> words, Options& options) {
  const auto take_flag = [&](std::string_view name) { return std::erase(words, name) > 0; };
  const auto take_number = [&](std::string_view name, std::uint64_t& number) {
    const auto at = std::find(words.begin(), words.end(), name);
    if (words.end() - at < 2) return;
    const auto [end, error] = std::from_chars(at[1].begin(), at[1].end(), number);
    if (error == std::errc() && end == at[1].end()) words.erase(at, at + 2);
  };
  if (take_flag("--plain")) options.zone_flags |= AUTO_ZONE_PLAIN_STORES;
  if (take_flag("--checking")) options.zone_flags |= AUTO_ZONE_CHECKING;
  if (take_flag("--stress")) options.zone_flags |= AUTO_ZONE_STRESS;
  if (take_flag("--skip-barriers")) options.fault = Fault::kSkipBarrier;
  if (take_flag("--leak")) options.fault = Fault::kLeak;
  take_number("--seed", options.seed);
  take_number("--seconds", options.seconds);
  take_number("--threads", options.threads);
  take_number("--steps", options.steps);
  return words.empty() && options.steps > 0;
}

struct Totals {
  std::uint64_t steps = 0;
  std::size_t most_reachable = 0;
  std::size_t explained = 0;
  std::size_t cancelled = 0;
};

void run_round(std::size_t thread_count, std::uint64_t steps_each, std::mt19937_64& random,
               Totals& totals) {
  std::barrier meeting(static_cast<std::ptrdiff_t>(thread_count + 1));
  std::vector<Worker*> workers(thread_count);
  std::vector<std::thread> threads;
  for (Worker*& published : workers) {
    threads.emplace_back([&, seed = random()] {
      auto_zone_register_thread(world->zone);
      Worker worker(seed);
      published = &worker;
      for (std::uint64_t step = 0; step < steps_each; ++step) worker.step();
      scrub_stack();  // So that the frames in which it waits hold the same words throughout.
      meeting.arrive_and_wait();
      meeting.arrive_and_wait();
      worker.finish();
    });
  }

  Canceller canceller(random(), steps_each / 100 + 1);
  meeting.arrive_and_wait();
  totals.cancelled += canceller.stop();
  std::vector<Shadow*> held;
  for (Worker* worker : workers) {
    for (Shadow* shadow : worker->take_new_shadows()) world->shadows.push_back(shadow);
    for (Shadow* shadow : worker->held_shadows()) held.push_back(shadow);
  }
  // Every other round the threads exit with their local blocks, and a collection may be running.
  if (random() % 2 == 0 || totals.steps == 0) totals.explained += audit(held).explained_blocks;
  meeting.arrive_and_wait();
  for (std::thread& thread : threads) thread.join();
  totals.most_reachable = std::max(totals.most_reachable, audit_strictly().reachable_blocks);
  totals.steps += thread_count * steps_each;
}

void run(const Options& options) {
  create_world(options.zone_flags, options.fault);
  std::mt19937_64 random(options.seed);
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(options.seconds);
  Totals totals;
  std::uint64_t round = 0;
  for (; round < kMostThreads || std::chrono::steady_clock::now() < end; ++round) {
    const std::uint64_t threads = options.threads != 0 ? options.threads : round % kMostThreads + 1;
    run_round(threads, (options.steps / 2 + random() % options.steps) / threads, random, totals);
  }

  auto_statistics_t statistics = {};
  auto_zone_statistics(world->zone, &statistics);
  std::printf("%lu rounds, %lu steps, up to %zu reachable blocks, %lu finalized\n", round,
              totals.steps, totals.most_reachable, world->finalizations.load());
  std::printf("collections: %zu full, %zu generational, %zu local\n", statistics.num_collections[0],
              statistics.num_collections[1], statistics.thread_collections_total);
  std::printf("%zu garbage blocks explained by a stack word or a register\n", totals.explained);
  std::printf("%zu threads cancelled\n", totals.cancelled);
  start_last_round(random(), options.steps / 8 + 1);
}

}  // namespace
}  // namespace model

int main(int argc, char** argv) {
  model::Options options;
  if (!model::parse({argv + 1, argv + argc}, options)) {
    std::fputs(model::kUsage, stderr);
    return 2;
  }
  std::printf("seed %lu\n", options.seed);
  std::fflush(stdout);
  model::run(options);
}
