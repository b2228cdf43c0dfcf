// Sets up the collector, runs one benchmark, and prints its result as a line of JSON.
#include <pthread.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "benchmark.h"

namespace bench {
namespace {

constexpr char kUsage[] =
    "usage: PROGRAM gcbench|binary-trees|cache|lists|full-collection|interpreter|allocation\n"
    "  |owns-malloc|slow-destructors|fibers|root-range|deep-stack|hash-map|weak-map|no-collector\n"
    "  [--quick] [--tenth] [--two-threads]\n"
    "  on libauto:  [--barriers] [--log-was-on]\n"
    "  on Boehm GC: [--parallel-markers]\n";

#ifdef GC_THREADS

void start_collector() {
  // With interior pointers every block gets a padding byte, which moves it up a size class.
  GC_set_all_interior_pointers(0);
  GC_INIT();
}

bool apply_collector_option(std::string_view word, Options&) {
  if (word != "--parallel-markers") return false;
  GC_start_mark_threads();  // Otherwise they start with the program's second thread.
  return true;
}

#else

void start_collector() {}

bool apply_collector_option(std::string_view word, Options& options) {
  if (word == "--barriers") {
    autogc::use_barriers();
    options.barriers = true;
  } else if (word == "--log-was-on") {
    auto_set_allocation_log(1);
    autogc::make<int>();
    auto_set_allocation_log(0);
  } else {
    return false;
  }
  return true;
}

#endif

Result (*find_benchmark(std::string_view name))(const Options&) {
  if (name == "gcbench") return run_gcbench;
  if (name == "binary-trees") return run_binary_trees;
  if (name == "cache") return run_cache;
  if (name == "lists") return run_lists;
  if (name == "full-collection") return run_full_collection;
  if (name == "interpreter") return run_interpreter;
  if (name == "allocation") return run_allocation;
  if (name == "no-collector") return run_no_collector;
  if (name == "owns-malloc") return run_owns_malloc;
  if (name == "slow-destructors") return run_slow_destructors;
  if (name == "fibers") return run_fibers;
  if (name == "root-range") return run_root_range;
  if (name == "deep-stack") return run_deep_stack;
  if (name == "hash-map") return run_hash_map;
#ifndef GC_THREADS
  if (name == "weak-map") return run_weak_map;
#endif
  return nullptr;
}

bool apply_option(std::string_view word, Options& options) {
  if (word == "--quick") {
    options.quick = true;
  } else if (word == "--tenth") {
    options.tenth = true;
  } else if (word == "--two-threads") {
    options.threads = 2;
  } else {
    return apply_collector_option(word, options);
  }
  return true;
}

void print(const Result& result) {
  std::printf("{\"answer\": %" PRIu64, result.answer);
  if (result.longest_pause_seconds) std::printf(", \"pause\": %.6f", *result.longest_pause_seconds);
  if (result.collection_seconds) std::printf(", \"collection\": %.6f", *result.collection_seconds);
  std::puts("}");
}

}  // namespace

std::uint64_t sum_over_threads(int threads, const std::function<std::uint64_t(int)>& work) {
  struct Worker {
    const std::function<std::uint64_t(int)>* work;
    int number;
    std::uint64_t result;
    pthread_t thread;
  };
  const auto run = [](void* argument) -> void* {
    autogc::register_thread();
    auto* worker = static_cast<Worker*>(argument);
    worker->result = (*worker->work)(worker->number);
    return nullptr;
  };
  std::vector<Worker> others;
  for (int number = 1; number < threads; ++number) others.push_back({&work, number, 0, {}});
  for (Worker& worker : others) {
    require(pthread_create(&worker.thread, nullptr, run, &worker) == 0, "a thread starts");
  }
  std::uint64_t sum = work(0);
  for (Worker& worker : others) {
    pthread_join(worker.thread, nullptr);
    sum += worker.result;
  }
  return sum;
}

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "does not hold: %s\n", what);
  std::abort();
}

}  // namespace bench

int main(int argc, char** argv) {
  bench::start_collector();
  const auto run = argc > 1 ? bench::find_benchmark(argv[1]) : nullptr;
  bench::Options options;
  bool understood = run != nullptr;
  for (int i = 2; understood && i < argc; ++i) understood = bench::apply_option(argv[i], options);
  if (!understood) {
    std::fputs(bench::kUsage, stderr);
    return 2;
  }
  bench::print(run(options));
}
