// Chunks and the pointer scanner against brute force.
#include <gmock/gmock.h>

#include <cstring>
#include <random>

#include "debugger/heap/chunks.h"
#include "debugger/heap/pointer_scanner.h"
#include "tests/debugger/malloc/made_up_malloc.h"

namespace inspector {
namespace {

ChunkId search(const std::vector<AddressRange>& extents, std::size_t count, Address address) {
  for (std::size_t id = count; id-- > 0;) {
    if (extents[id].contains(address)) return static_cast<ChunkId>(id);
  }
  return kNoChunk;
}

TEST(Chunks, FindAgreesWithBruteForce) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937_64 random(seed);
    const auto length = [&] { return random() % (16 << random() % 4 * 5) / 8 * 8; };
    Chunks chunks;
    std::vector<AddressRange> extents;
    Address end = 0x10000;
    for (unsigned i = 0; i < seed * 3; ++i) {
      const Address begin = end + length();
      end = begin + 8 + length();
      extents.push_back({begin, end});
      chunks.add_malloc_chunk(extents.back());
    }
    const std::size_t malloc_count = extents.size();
    for (int i = 0; i < 30; ++i) {
      const Address begin = random() % (end + 0x1000);
      const AddressRange object{begin, begin + 1 + length()};
      const bool overlaps = std::any_of(
          extents.begin() + static_cast<std::ptrdiff_t>(malloc_count), extents.end(),
          [&](AddressRange other) { return other.begin < object.end && object.begin < other.end; });
      ASSERT_EQ(chunks.add_object(object), overlaps ? kNoChunk : extents.size());
      if (!overlaps) extents.push_back(object);
    }
    ASSERT_EQ(chunks.count(), extents.size());
    ASSERT_EQ(chunks.malloc_chunk_count(), malloc_count);
    for (const AddressRange extent : extents) {
      for (const Address at : {extent.begin - 1, extent.begin, extent.end - 1, extent.end,
                               extent.begin + random() % extent.size(), random() % end}) {
        ASSERT_EQ(chunks.find(at), search(extents, extents.size(), at));
        ASSERT_EQ(chunks.find_malloc_chunk(at), search(extents, malloc_count, at));
      }
    }
  }
}

TEST(PointerScanner, AgreesWithBruteForce) {
  // High addresses, low ones, and a range whose highest byte varies.
  for (const AddressRange pointees :
       {AddressRange{0x7f12'3456'0000, 0x7f12'7f7f'7f7f}, AddressRange{0x0123'0000, 0x0125'0000},
        AddressRange{0x5555'0000'0000, 0x7f00'0000'0000}}) {
    std::mt19937_64 random(pointees.begin);
    std::vector<std::uint64_t> words(2048);
    auto* const bytes = reinterpret_cast<char*>(words.data());
    const std::size_t last = words.size() * 8 - 8;
    for (int i = 0; i < 900; ++i) {
      const std::uint64_t tag = i % 3 == 0 ? random() << 47 : 0;
      const std::uint64_t value = (pointees.begin + random() % pointees.size()) | tag;
      std::memcpy(bytes + (random() % last & (i % 2 == 0 ? ~7 : ~0)), &value, 8);
    }
    MadeUpMalloc image(Glibc::k235, true);
    const Address start = image.places.at("mapped");
    for (std::size_t i = 0; i < words.size(); ++i) image.set(start + i * 8, words[i]);

    for (const auto wanted : {PointerScanner::Wanted::kAll, PointerScanner::Wanted::kOnlyHidden}) {
      std::vector<Address> expected;
      for (std::size_t at = 0; at <= last; ++at) {
        std::uint64_t value = 0;
        std::memcpy(&value, bytes + at, 8);
        const bool is_plain = at % 8 == 0 && pointees.contains(value);
        if (is_plain ? wanted == PointerScanner::Wanted::kAll
                     : pointees.contains(at % 8 == 0 ? value << 17 >> 17 : value)) {
          expected.push_back(start + at);
        }
      }
      PointerScanner scanner(image, pointees);
      std::vector<Address> slots;
      for (Address at = start; at < start + words.size() * 8; at += 64) {
        for (const auto& found : scanner.scan_on({at, at + 64}, wanted))
          slots.push_back(found.slot);
      }
      EXPECT_GT(expected.size(), 100U);
      EXPECT_EQ(slots, expected);
    }
  }
}

}  // namespace
}  // namespace inspector
