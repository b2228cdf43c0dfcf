// Made-up malloc heaps, with the thread cache of each release of glibc.
#include "debugger/heap/free_malloc_chunks.h"

#include <gmock/gmock.h>

#include "debugger/support/address_ranges.h"
#include "debugger/target/core_file.h"
#include "tests/debugger/target/core_writer.h"

namespace inspector {
namespace {

class MallocHeap : public testing::Test {
 protected:
  static constexpr Address kStart = 0x5555'0000'0000;

  // Returns what malloc would.
  Address add_chunk(std::uint64_t size) {
    bytes_ += bytes_of(0ULL) + bytes_of(size | 1) + std::string(size - 16, '\0');
    return kStart + bytes_.size() - size + 16;
  }
  template <typename T>
  void set(Address address, T value) {
    bytes_.replace(address - kStart, sizeof value, bytes_of(value));
  }
  void link(Address head, const std::vector<Address>& chunks) {
    set(head, chunks.front());
    for (std::size_t i = 0; i < chunks.size(); ++i) {
      set(chunks[i], (i + 1 < chunks.size() ? chunks[i + 1] : 0) ^ chunks[i] >> 12);
      set(chunks[i] + 8, 0x9e3779b97f4a7c15);
    }
  }

  std::vector<Address> those_free(const std::vector<Address>& chunks) {
    add_chunk(8192);
    CoreWriter core;
    core.add_thread(1, kStart);
    core.add_segment(kStart, bytes_.size(), bytes_);
    const std::string image = core.image();
    const auto target = open_core_image(std::as_bytes(std::span(image)), {.path = "core"});
    Progress quiet;
    const auto freed = free_malloc_chunks(*target, {kStart, kStart + bytes_.size()}, quiet);
    std::vector<Address> found = chunks;
    std::erase_if(found, [&](Address chunk) { return !any_contains(freed, chunk + 16); });
    return found;
  }

 private:
  std::string bytes_;
};

TEST_F(MallocHeap, UpToGlibc241) {
  const Address cache = add_chunk(656);
  const std::vector<Address> chunks{add_chunk(48), add_chunk(48), add_chunk(48)};
  set(cache + 2, std::uint16_t{2});
  link(cache + 128 + 8, {chunks[2], chunks[0]});
  EXPECT_THAT(those_free(chunks), testing::ElementsAre(chunks[0], chunks[2]));
}

TEST_F(MallocHeap, FromGlibc242TheCacheHasLargeChunksAndNeedNotComeFirst) {
  const std::vector<Address> chunks{add_chunk(48), add_chunk(48), add_chunk(1200), add_chunk(1600),
                                    add_chunk(1600)};
  const Address cache = add_chunk(768);
  for (int list = 0; list < 76; ++list) set(cache + 2 * list, std::uint16_t{16});
  link(cache + 152 + 8, {chunks[1]});
  link(cache + 152 + 8 * 64, {chunks[2], chunks[3]});
  EXPECT_THAT(those_free(chunks), testing::ElementsAre(chunks[1], chunks[2], chunks[3]));
}

TEST_F(MallocHeap, ATableOfTheCachesSizeFreesNothing) {
  const Address table = add_chunk(768);
  const std::vector<Address> chunks{add_chunk(48), add_chunk(48)};
  set(table + 152 + 8, chunks[0]);
  EXPECT_THAT(those_free(chunks), testing::IsEmpty());
}

}  // namespace
}  // namespace inspector
