// What each kind of trace follows, and what it passes over.
#include <vector>

#include "libauto/collect/local_collector.h"
#include "tests/libauto/collect/stepped_zone.h"

namespace libauto {
namespace {

enum class Trace { kLocal, kPaused, kConcurrent };

void PrintTo(Trace trace, std::ostream* out) {
  *out << std::array{"local", "paused", "concurrent"}[static_cast<int>(trace)];
}

class Tracing : public SteppedZone, public testing::WithParamInterface<Trace> {
 protected:
  void** make_words(std::size_t count) {
    return static_cast<void**>(
        auto_zone_allocate_object(handle, count * kWordBytes, AUTO_MEMORY_SCANNED, 0, 1));
  }

  // Builds a graph on the program's thread, and collects while only its stack holds the result.
  void build_and_trace(const std::function<void*()>& build) {
    std::binary_semaphore built{0};
    std::binary_semaphore traced{0};
    program.start([&] {
      void* volatile root = build();
      scrub_stack();
      if (GetParam() == Trace::kLocal)
        collect_locally(mutator_for(zone), LocalCollection::kRequested);
      built.release();
      traced.acquire();
      static_cast<void>(root);
    });
    built.acquire();
    if (GetParam() == Trace::kPaused) collect(Collection::kFull);
    if (GetParam() == Trace::kConcurrent) collect(Collection::kConcurrentFull);
    traced.release();
    program.wait();
  }
};

// Sizes on both sides of what a batch holds, so that blocks meet its end at every granule.
TEST_P(Tracing, FollowsEveryWordOfBlocksOfEverySize) {
  constexpr std::size_t kMostWords = 140;
  std::vector<void*> held;
  std::vector<void*> dropped;
  build_and_trace([&] {
    void** holders = make_words(kMostWords + 1);
    for (std::size_t count = 1; count <= kMostWords; ++count) {
      void** holder = make_words(count);
      auto_store(&holders[count - 1], holder);
      for (std::size_t index = 0; index < count; ++index) {
        held.push_back(make_words(1 + index % 3));
        auto_store(&holder[index], static_cast<char*>(held.back()) + index % kWordBytes);
        if (index % 16 != 0) continue;
        dropped.push_back(make_words(1 + index % 3));
        auto_store(dropped.back(), holders[kMostWords]);
        auto_store(&holders[kMostWords], dropped.back());
      }
    }
    holders[kMostWords] = nullptr;  // Only now, or their cells might be used again.
    return holders;
  });
  for (const void* block : held) ASSERT_TRUE(is_alive(block));
  for (const void* block : dropped) ASSERT_FALSE(is_alive(block));
}

TEST_P(Tracing, PassesOverWordsThatOnlyResemblePointers) {
  void* dropped = nullptr;
  void* holders = nullptr;
  build_and_trace([&] {
    dropped = make_words(2);
    const Address near = address_of(dropped);
    const Address arena_end = page_address(published.arena.used_pages + 64);
    const std::vector<Address> words{Address{1} << 63,
                                     (Address{1} << 63) + 16,
                                     near + (Address{1} << 63),
                                     near + (Address{1} << 32),
                                     near - (Address{1} << 32),
                                     published.arena.base,
                                     published.arena.base - 1,
                                     arena_end,
                                     ~Address{0}};
    void** all = make_words(words.size());
    for (std::size_t index = 0; index < words.size(); ++index) {
      void** holder = make_words(2);
      holder[0] = holder[1] = pointer_to(words[index]);
      auto_store(&all[index], holder);
    }
    return holders = all;
  });
  EXPECT_TRUE(is_alive(holders));
  EXPECT_FALSE(is_alive(dropped));
}

// The first word of a trace meets a cache of the last span that is still empty.
TEST_P(Tracing, AStackOfNegativeZerosHoldsNothing) {
  void* dropped = nullptr;
  program.run([&] { dropped = make(); });
  program.run([&] {
    volatile double zeros[64];
    for (volatile double& zero : zeros) zero = -0.0;
    if (GetParam() == Trace::kLocal)
      collect_locally(mutator_for(zone), LocalCollection::kRequested);
    if (GetParam() != Trace::kLocal)
      collect(GetParam() == Trace::kPaused ? Collection::kFull : Collection::kConcurrentFull);
  });
  EXPECT_FALSE(is_alive(dropped));
}

INSTANTIATE_TEST_SUITE_P(Kinds, Tracing,
                         testing::Values(Trace::kLocal, Trace::kPaused, Trace::kConcurrent));

}  // namespace
}  // namespace libauto
