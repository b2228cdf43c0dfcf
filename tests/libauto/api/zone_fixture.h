// What the tests of the public API share: a fresh zone, and ways to ask whether a block died.
//
// A test that expects a block to die handles its address only inside apart(), and keeps it as a
// Hidden outside. No copy is then left on the stack or in a register, so the verdict never varies.
//
// A process has at most 10 zones: run these tests through CTest, which gives each its own.
#pragma once

#include <gtest/gtest.h>
#include <semaphore.h>

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <type_traits>
#include <vector>

#include "auto_zone.h"
#include "tests/programs/stop_here.h"

namespace zone_test {

inline auto_zone_t* zone;

inline constexpr std::size_t kLargeBytes = 200'000;

class Hidden {
 public:
  Hidden() = default;
  explicit Hidden(const void* address) : bits_(hide(address)) {}
  template <class T = void*>
  T* get() const {
    return static_cast<T*>(unhide(bits_));
  }
  bool operator==(const Hidden&) const = default;

 private:
  std::uintptr_t bits_ = hide(nullptr);
};

template <class Action>
__attribute__((noinline)) auto call_and_hide(Action& action) {
  if constexpr (std::is_pointer_v<decltype(action())>) {
    return Hidden(action());
  } else {
    return action();
  }
}

// Runs `action` in frames that are wiped afterwards. A pointer that it returns comes back hidden.
template <class Action>
__attribute__((noinline)) auto apart(Action action) {
  struct Scrub {
    ~Scrub() { scrub_stack(); }
  } scrub;
  return call_and_hide(action);
}

// Keeps `pointer` on the stack or in a register up to this point.
inline void keep(const void* pointer) { __asm__ volatile("" ::"r"(pointer) : "memory"); }

inline void** allocate(std::size_t bytes = 32, auto_memory_type_t type = AUTO_MEMORY_SCANNED) {
  return static_cast<void**>(auto_zone_allocate_object(zone, bytes, type, false, true));
}
inline void** allocate_retained(std::size_t bytes = 32,
                                auto_memory_type_t type = AUTO_MEMORY_SCANNED) {
  return static_cast<void**>(auto_zone_allocate_object(zone, bytes, type, true, true));
}
inline Hidden unreferenced(std::size_t bytes = 32, auto_memory_type_t type = AUTO_MEMORY_SCANNED) {
  return apart([&] { return allocate(bytes, type); });
}

inline void* inside(void* block, std::size_t offset = 8) {
  return static_cast<char*>(block) + offset;
}
inline bool store(void* slot, const void* value) {
  return auto_zone_set_write_barrier(zone, slot, value);
}
// A new block to which only `slot` refers.
inline Hidden store_new(void* slot, std::size_t bytes = 32) {
  return apart([&] {
    void* block = allocate(bytes);
    store(slot, block);
    return block;
  });
}

inline void collect(auto_collection_mode_t mode = AUTO_COLLECT_FULL_COLLECTION) {
  scrub_stack();
  auto_collect(zone, mode | AUTO_COLLECT_SYNCHRONOUS, nullptr);
}
inline void collect_locally() {
  scrub_stack();
  auto_zone_collect(zone, AUTO_ZONE_COLLECT_LOCAL_COLLECTION);
}

inline bool is_alive(Hidden block) {
  return apart([&] { return auto_zone_base_pointer(zone, block.get()) != nullptr; });
}
inline bool survives(Hidden block, auto_collection_mode_t mode = AUTO_COLLECT_FULL_COLLECTION) {
  collect(mode);
  return is_alive(block);
}
// Whether a collection frees a new, unreferenced block. Another thread's stack may have a stale
// pointer to the end of that thread's span. The same address is the first cell of the next span,
// so it keeps a block there alive. We therefore discard one block, and test the next.
inline bool frees_garbage() {
  unreferenced();
  return !survives(unreferenced());
}
inline bool is_local(void* block) {
  return (auto_zone_probe_unlocked(zone, block) & auto_is_local) != 0;
}

inline auto_statistics_t statistics() {
  auto_statistics_t result = {};
  auto_zone_statistics(zone, &result);
  return result;
}
inline std::size_t heap_collections() {
  return statistics().num_collections[0] + statistics().num_collections[1];
}

class Signal {
 public:
  Signal() { sem_init(&semaphore_, 0, 0); }
  ~Signal() { sem_destroy(&semaphore_); }
  void raise() { sem_post(&semaphore_); }
  void await() {
    while (sem_wait(&semaphore_) != 0 && errno == EINTR) {
    }
  }
  static void raise_callback(void* signal) { static_cast<Signal*>(signal)->raise(); }

 private:
  sem_t semaphore_;
};

// Queues a collection, or none, and waits until the collector has done all that was asked of it.
inline void wait_for_collector(auto_zone_options_t options = AUTO_ZONE_COLLECT_NO_OPTIONS) {
  Signal done;
  auto_zone_collect_and_notify(zone, options, Signal::raise_callback, &done);
  done.await();
}

template <class Action>
std::string log_of(Action action) {
  testing::internal::CaptureStderr();
  action();
  return testing::internal::GetCapturedStderr();
}

// NULL, interior, freed and foreign pointers. The freed one has a size that no test allocates.
inline std::vector<void*> non_blocks() {
  static void* global[4];
  static void* from_malloc = std::calloc(1, 64);
  static auto_zone_t* other_zone = auto_zone_create("other");
  void* interior = inside(allocate_retained());
  void* freed = auto_zone_malloc(zone, 3000);
  auto_zone_free(zone, freed);
  return {nullptr, interior, freed, global, from_malloc, auto_zone_malloc(other_zone, 32)};
}

// Makes batch_invalidate call `finalizer` for each dead object.
inline void finalize_with(void (*finalizer)(void** object)) {
  static void (*chosen)(void**);
  chosen = finalizer;
  auto_collection_parameters(zone)->batch_invalidate =
      [](auto_zone_t*, auto_zone_foreach_object_t each, auto_zone_cursor_t cursor, std::size_t) {
        each(
            cursor, [](void* object, void*) { chosen(static_cast<void**>(object)); }, nullptr);
      };
}

inline void create_zone(std::uint32_t flags) {
  zone = auto_zone_create_with_flags("test", flags);
  ASSERT_NE(zone, nullptr) << "run one test in each process, as CTest does";
}

template <std::uint32_t Flags>
struct ZoneWithFlags : testing::Test {
  void SetUp() override { create_zone(Flags); }
};
using BarrieredZone = ZoneWithFlags<0>;
using PlainZone = ZoneWithFlags<AUTO_ZONE_PLAIN_STORES>;

struct EitherZone : testing::TestWithParam<std::string> {
  bool is_plain() const { return GetParam() == "plain"; }
  std::uint32_t flags() const { return is_plain() ? AUTO_ZONE_PLAIN_STORES : 0; }
  void SetUp() override { create_zone(flags()); }
};

#define RUN_IN_EITHER_ZONE(Suite)                                              \
  INSTANTIATE_TEST_SUITE_P(Zone, Suite, testing::Values("barriered", "plain"), \
                           [](const auto& test) { return test.param; })

}  // namespace zone_test
