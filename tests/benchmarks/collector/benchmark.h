// What the collector's benchmarks share. Each is compiled twice: on libauto, and on Boehm GC.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "autogc/autogc.h"

namespace bench {

struct Options {
  bool barriers = false;
  bool quick = false;  // Small sizes, to check answers rather than to measure.
  bool tenth = false;  // A tenth of the size, for the loads of loads.cpp.
  int threads = 1;
};

struct Result {
  std::uint64_t answer = 0;  // The same on every collector.
  std::optional<double> longest_pause_seconds;
  std::optional<double> collection_seconds;
};

Result run_gcbench(const Options& options);
Result run_binary_trees(const Options& options);
Result run_cache(const Options& options);
Result run_lists(const Options& options);
Result run_full_collection(const Options& options);
Result run_interpreter(const Options& options);
Result run_no_collector(const Options& options);
Result run_allocation(const Options& options);
Result run_owns_malloc(const Options& options);
Result run_slow_destructors(const Options& options);
Result run_fibers(const Options& options);
Result run_root_range(const Options& options);
Result run_deep_stack(const Options& options);
Result run_hash_map(const Options& options);
Result run_weak_map(const Options& options);  // Boehm GC has no such map.

// The sum of work(0) ... work(threads - 1). The caller's thread does the first.
std::uint64_t sum_over_threads(int threads, const std::function<std::uint64_t(int)>& work);

// Ends the run if a benchmark finds its own data damaged.
void require(bool holds, const char* what);

// A plain zone takes ordinary stores, so there a field is an ordinary pointer.
template <class T>
using PlainField = T*;
template <class T>
using BarrieredField = autogc::Member<T>;

inline double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Finds the longest time that any 16 steps of a workload took.
class PauseWatch {
 public:
  void step(std::uint64_t number) {
    if (number % kStepsPerClockReading != 0) return;
    const double now = seconds_now();
    longest_ = std::max(longest_, now - last_);
    last_ = now;
  }
  double longest_seconds() const { return longest_; }

 private:
  static constexpr std::uint64_t kStepsPerClockReading = 16;

  double last_ = seconds_now();
  double longest_ = 0;
};

// SplitMix64.
class Random {
 public:
  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace bench
