// Loads that a collector's pacing must notice though they hardly show in its own heap: outside
// memory, finalizers, large roots and large tables. Each does work in proportion to its size.
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <unordered_map>

#include "benchmark.h"

#ifndef GC_THREADS
#include "libauto/api/runtime_support.h"
#endif

namespace bench {
namespace {

constexpr std::size_t kMiB = 1 << 20;

#ifdef GC_THREADS

template <class T>
T* make_finalized() {
  T* object = autogc::make<T>();
  GC_register_finalizer_no_order(
      object, [](void* dead, void*) { static_cast<T*>(dead)->~T(); }, nullptr, nullptr, nullptr);
  return object;
}

void add_root_range(char* begin, std::size_t bytes) { GC_add_roots(begin, begin + bytes); }
// Boehm GC takes only 2,048 ranges, so it gets all the stacks as one.
void add_fiber_stacks(char* begin, std::size_t count, std::size_t bytes) {
  add_root_range(begin, count * bytes);
}

template <class Key, class Value>
using Map = std::unordered_map<Key, Value, std::hash<Key>, std::equal_to<Key>,
                               gc_allocator<std::pair<const Key, Value>>>;

#else

template <class T>
T* make_finalized() {
  return autogc::make<T>();
}

// This is what the drop-in's GC_add_roots calls.
void add_root_range(char* begin, std::size_t bytes) {
  auto_private_add_root_range(autogc::default_zone(), begin, begin + bytes);
}
void add_fiber_stacks(char* begin, std::size_t count, std::size_t bytes) {
  for (; count > 0; --count, begin += bytes)
    auto_zone_register_stack(autogc::default_zone(), begin, bytes);
}

template <class Key, class Value>
using Map = autogc::HashMap<Key, Value>;

#endif

std::size_t scaled(std::size_t full_size, const Options& options) {
  return full_size / (options.quick ? 100 : 1) / (options.tenth ? 10 : 1);
}

struct Number {
  std::uint64_t value;
  std::uint64_t padding[3];
};

// Returns the sum of the numbers below `count`.
std::uint64_t make_short_lived(std::size_t count) {
  std::uint64_t sum = 0;
  for (std::size_t index = 0; index < count; ++index) {
    Number* volatile number = autogc::make<Number>(index);
    sum += number->value;
  }
  return sum;
}

char* map_memory(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(memory != MAP_FAILED, "memory is mapped");
  return static_cast<char*>(memory);
}

// Keeps a number in the last word of some root memory, which the collector must scan.
std::uint64_t hold_while_allocating(char* end, std::size_t count) {
  Number* volatile& slot = reinterpret_cast<Number**>(end)[-1];
  slot = autogc::share(autogc::make<Number>(count));
  return make_short_lived(count) + slot->value;
}

struct Image {
  static constexpr std::size_t kBytes = 16 << 10;
  ~Image() { std::free(pixels); }
  char* pixels = static_cast<char*>(std::memset(std::malloc(kBytes), 1, kBytes));
};

struct SlowToDestroy {
  ~SlowToDestroy() {
    Random random;
    for (int round = 0; round < 1000; ++round) scratch = random.next();
  }
  volatile std::uint64_t scratch = 1;
};

}  // namespace

Result run_owns_malloc(const Options& options) {
  Result result;
  for (std::size_t left = scaled(500'000, options); left > 0; --left) {
    result.answer += make_finalized<Image>()->pixels[left % Image::kBytes];
  }
  return result;
}

Result run_slow_destructors(const Options& options) {
  Result result;
  for (std::size_t left = scaled(2'000'000, options); left > 0; --left) {
    result.answer += make_finalized<SlowToDestroy>()->scratch;
  }
  autogc::collect();  // Or the last destructors would cost nothing.
  return result;
}

Result run_fibers(const Options& options) {
  constexpr std::size_t kStackBytes = 64 << 10;
  constexpr std::size_t kUsedBytes = 2 << 10;
  const std::size_t fibers = scaled(10'000, options);
  char* end = map_memory(fibers * kStackBytes);
  add_fiber_stacks(end, fibers, kStackBytes);
  for (std::size_t fiber = 0; fiber < fibers; ++fiber) {
    end += kStackBytes;
    std::memset(end - kUsedBytes, 1, kUsedBytes);
  }
  return {hold_while_allocating(end, fibers * 5000)};
}

Result run_root_range(const Options& options) {
  const std::size_t bytes = scaled(1000, options) * kMiB;
  char* const roots = static_cast<char*>(std::memset(map_memory(bytes), 1, bytes));
  add_root_range(roots, bytes);
  return {hold_while_allocating(roots + bytes, bytes / 10)};
}

Result run_deep_stack(const Options& options) {
  struct Work {
    std::size_t bytes;
    std::uint64_t answer;
  } work{scaled(70'000, options) * 1024, 0};
  const auto run = [](void* argument) -> void* {
    autogc::register_thread();
    Work& own = *static_cast<Work*>(argument);
    char* const frames = static_cast<char*>(std::memset(__builtin_alloca(own.bytes), 1, own.bytes));
    __asm__ volatile("" : : "r"(frames) : "memory");
    own.answer = hold_while_allocating(frames + own.bytes, own.bytes);
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, work.bytes + 8 * kMiB);
  pthread_t thread;
  require(pthread_create(&thread, &attributes, run, &work) == 0, "a thread starts");
  pthread_join(thread, nullptr);
  return {work.answer};
}

Result run_hash_map(const Options& options) {
  const std::size_t keys = scaled(2'000'000, options);
  auto& map = *autogc::make<Map<std::uint64_t, autogc::Member<Number>>>();
  Random random;
  Result result;
  for (std::size_t step = 0; step < 4 * keys; ++step) {
    const std::uint64_t key = random.next() % keys;
    if (step % 4 == 3) {
      result.answer += map.erase(key);
    } else {
      map[key] = autogc::make<Number>(step);
    }
  }
  for (const auto& [key, number] : map) result.answer += number->value;
  return result;
}

#ifndef GC_THREADS

// The pause is the longest of the generational collections that follow.
Result run_weak_map(const Options& options) {
  const std::size_t count = scaled(1'000'000, options);
  auto& keys = *autogc::make<autogc::Array<autogc::Member<Number>>>();
  auto& map = *autogc::make<autogc::WeakMap<Number, autogc::Member<Number>>>();
  for (std::size_t index = 0; index < count; ++index) {
    Number* key = keys.emplace_back(autogc::make<Number>(index));
    map[key] = key;
  }
  autogc::collect();
  Result result{.longest_pause_seconds = 0};
  for (int round = 0; round < 10; ++round) {
    for (int index = 0; index < 1000; ++index) map[autogc::make<Number>()] = keys[0];
    const double start = seconds_now();
    auto_collect(autogc::default_zone(),
                 AUTO_COLLECT_GENERATIONAL_COLLECTION | AUTO_COLLECT_SYNCHRONOUS, nullptr);
    result.longest_pause_seconds = std::max(*result.longest_pause_seconds, seconds_now() - start);
  }
  for (const Number* key : keys) result.answer += map.at(key)->value;
  return result;
}

#endif

}  // namespace bench
