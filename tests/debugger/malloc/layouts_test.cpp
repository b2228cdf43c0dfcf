// The malloc reader on made-up heaps: those of releases that this machine lacks, and damaged ones.
#include <gmock/gmock.h>

#include <functional>

#include "debugger/support/address_ranges.h"
#include "debugger/target/watched_target.h"
#include "tests/debugger/malloc/extents.h"
#include "tests/debugger/malloc/made_up_malloc.h"

namespace inspector {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class MallocLayout : public testing::TestWithParam<std::tuple<Glibc, bool>> {
 protected:
  static MadeUpMalloc make() { return {std::get<0>(GetParam()), std::get<1>(GetParam())}; }

  static void expect_exact(const MadeUpMalloc& image) {
    const MallocHeap heap = image.read_heap();
    EXPECT_EQ(heap.shortfall, "");
    EXPECT_EQ(extents_of(heap.chunks), image.live);
  }

  static void expect_shortfall(const MadeUpMalloc& image, const std::string& reason) {
    const MallocHeap heap = image.read_heap();
    EXPECT_THAT(heap.shortfall, HasSubstr(reason));
    const Extents found = extents_of(heap.chunks);
    EXPECT_THAT(without(found, image.live), IsEmpty());
    for (const auto& missing : without(image.live, found)) {
      EXPECT_FALSE(any_contains(heap.memory, missing.first)) << "it would pass for free";
    }
  }

  // Changes the word at `offset` from a place.
  static void expect_noticed(const std::string& place, int offset,
                             const std::function<std::uint64_t(std::uint64_t, Address)>& change,
                             const std::string& reason) {
    SCOPED_TRACE(place + ", " + std::to_string(offset));
    MadeUpMalloc image = make();
    const Address at = image.places.at(place) + offset;
    image.set(at, change(image.word(at), at));
    expect_shortfall(image, reason);
  }

  static auto add(std::int64_t amount) {
    return [=](std::uint64_t word, Address /*at*/) { return word + amount; };
  }
  static auto put(std::uint64_t value) {
    return [=](std::uint64_t /*word*/, Address /*at*/) { return value; };
  }
};

TEST_P(MallocLayout, TheChunksAreThoseInUse) { expect_exact(make()); }

TEST_P(MallocLayout, FreeChunksLieInTheMemoryThatWasReadAndTheProgramsOwnDoesNot) {
  const MadeUpMalloc image = make();
  const MallocHeap heap = image.read_heap();
  for (const char* place : {"binned", "cached", "cache", "top"}) {
    EXPECT_TRUE(any_contains(heap.memory, image.places.at(place))) << place;
  }
  EXPECT_FALSE(any_contains(heap.memory, image.places.at("fencepost") + 32));
  EXPECT_FALSE(any_contains(heap.memory, image.places.at("mapped") - 32));
}

TEST_P(MallocLayout, CachesAreFoundWithoutThreadStorage) {
  MadeUpMalloc image = make();
  image.library.thread_storage.clear();
  expect_exact(image);
}

TEST_P(MallocLayout, DamagedChunksAreNoticed) {
  for (const std::int64_t amount : {-48L, 2L, 4L, 8L, 16L, 1L << 40}) {
    expect_noticed("used", -8, add(amount), "damaged");
  }
  expect_noticed("after the gap", -8, add(16), "damaged");
  expect_noticed("binned", 400 - 16, add(16), "damaged");
  expect_noticed("binned", 400 - 8, add(1), "list of free chunks");
  expect_noticed("binned", 0, put(0), "list of free chunks");
  expect_noticed("fencepost", 8, put(0), "damaged");
  expect_noticed("top", -8, add(-4096), "");
}

TEST_P(MallocLayout, DamagedListsAreNoticed) {
  const auto to_itself = [](std::uint64_t /*word*/, Address at) { return at ^ at >> 12; };
  const auto to_nothing = [](std::uint64_t /*word*/, Address at) { return at >> 12; };
  expect_noticed("cached", 0, to_itself, "thread cache");
  expect_noticed("cached", 0, put(0), "thread cache");
  expect_noticed("cached by an unknown thread", 0, to_itself, "thread cache");
  expect_noticed("cache", 0, put(~std::uint64_t{0}), "thread cache");
  const int head = std::get<0>(GetParam()) == Glibc::k235 ? 136 : 160;
  expect_noticed("cache", head, put(0), "thread cache");
  if (std::get<0>(GetParam()) == Glibc::k243) return;  // It has no fast bins.
  expect_noticed("fast", 0, put(0), "fast bin");
  expect_noticed(
      "fast", 0, [&](std::uint64_t word, Address at) { return (at - 16) ^ to_nothing(word, at); },
      "fast bin");
}

TEST_P(MallocLayout, DamagedArenasAreNoticed) {
  const MadeUpMalloc image = make();
  const Address second_heap = image.places.at("second heap");
  expect_noticed("main arena's next", 0, put(0), "no main arena");
  expect_noticed("thread arena's next", 0, put(0), "cannot be read");
  expect_noticed("thread arena's next", 0, put(image.word(second_heap)), "damaged");
  expect_noticed("second heap", 0, put(0), "damaged");
  expect_noticed("second heap", 8, put(second_heap), "damaged");
  expect_noticed("second heap", 16, add(4096), "damaged");
}

TEST_P(MallocLayout, MappedChunksMustAgreeWithMallocsCount) {
  expect_noticed("mapped", -8, put(0), "only 3 of the 4 chunks");
  expect_noticed("mapped", -8, add(4096), "mapped");
  expect_noticed("mapped", -8 - 2 * 4096, put(4096 | 2), "do not add up");
  expect_noticed("count of mappings", 0, add(std::int64_t{1} << 32), "only 4 of the 5 chunks");
}

TEST_P(MallocLayout, MissingMemoryIsAShortfallAndNoBlindSpot) {
  for (const char* place : {"used", "second heap", "mapped"}) {
    MadeUpMalloc image = make();
    image.cut_off_at(image.places.at(place));
    expect_shortfall(image, place == std::string("mapped") ? "only 0 of" : "cannot be read");
    const WatchedTarget watched(image);
    Progress quiet;
    EXPECT_NE(glibc::read_chunks(watched, image.library, {}, quiet).shortfall, "");
    EXPECT_THAT(watched.blind_spots(), IsEmpty());
  }
}

TEST_P(MallocLayout, ALockedArenaIsReadUnlessItsFastBinsAreBeingMerged) {
  MadeUpMalloc image = make();
  const Address arena = image.places.at("main arena");
  image.set(arena, image.word(arena) | 1);
  image.set(image.places.at("top") - 8, 0);  // It has just been split.
  if (std::get<1>(GetParam())) expect_exact(image);
  if (std::get<0>(GetParam()) == Glibc::k243) return;

  MadeUpMalloc merging = make();
  merging.set(arena, merging.word(arena) | 1);
  merging.set(arena + 8, 0);
  merging.set(arena + 32, 0);
  expect_shortfall(merging, "in the middle of malloc");
  const Address list = merging.places.at("fast") - 16;
  merging.library.activity = {true, std::vector<std::uint64_t>{7, list}};
  expect_shortfall(merging, "in the middle of malloc");

  // With no register that leads to them, they are chunks that the program has not written to yet.
  merging.library.activity = {true, std::vector<std::uint64_t>{7}};
  const MallocHeap heap = merging.read_heap();
  EXPECT_EQ(heap.shortfall, "");
  EXPECT_NE(heap.chunks.find(list + 16), kNoChunk);
}

std::string name_case(const testing::TestParamInfo<MallocLayout::ParamType>& test) {
  constexpr const char* kNames[] = {"Glibc235", "Glibc242", "Glibc243"};
  return std::string(kNames[static_cast<int>(std::get<0>(test.param))]) +
         (std::get<1>(test.param) ? "" : "Scattered");
}

INSTANTIATE_TEST_SUITE_P(Releases, MallocLayout,
                         testing::Combine(testing::Values(Glibc::k235, Glibc::k242, Glibc::k243),
                                          testing::Bool()),
                         name_case);

}  // namespace
}  // namespace inspector
