// Finds register images in a made-up heap of lldb-server, among stale words that resemble links.
#include "debugger/front_end/server_images.h"

#include <gtest/gtest.h>

#include <cstring>

namespace inspector {
namespace {

constexpr Address kBase = 0x5500'0000'0000;
constexpr std::uint64_t kThreadId = 4711;
constexpr std::uint64_t kImageBytes = 2696;
constexpr Address kHeldInZmm16 = 0x7f00'1234'5670;
constexpr XsaveLayout kIntel{
    .ymm_high = 576, .masks = 1088, .zmm_high = 1152, .zmm_16_to_31 = 1664};

class ServerHeap : public testing::Test {
 protected:
  // The thread is as a signal handler finds it: every register that LLDB shows is zero. Any run of
  // zeros then agrees with LLDB, so only the links can tell the true image.
  ServerHeap() {
    put(thread_ + 16, kThreadId);
    put(thread_ + 120, context_);
    put(context_ + 32, image_);
    put(context_ + 40, kImageBytes);
    put(context_ + 1392, thread_);
    put(image_ + 512, 1U << 7);  // Only zmm16 to zmm31 are in use.
    put(image_ + kIntel.zmm_16_to_31, kHeldInZmm16);
  }

  Address allocate(std::uint64_t chunk_bytes) {
    const Address header = kBase + heap_.size();
    heap_.resize(heap_.size() + chunk_bytes);
    put(header, chunk_bytes | 1);
    return header + kWordBytes;
  }

  void put(Address at, std::uint64_t word) {
    std::memcpy(&heap_.at(at - kBase), &word, sizeof word);
  }

  std::optional<std::uint64_t> zmm16(std::uint64_t shown_in_ymm0 = 0) const {
    Thread thread{.os_id = kThreadId, .registers = {{"ymm0", {shown_in_ymm0, 0, 0, 0}}}};
    thread.registers = ServerImages(kBase, heap_).vector_registers_of(thread, kIntel);
    return thread.find_register("zmm16");
  }

  std::vector<std::byte> heap_{kWordBytes};
  const Address thread_ = allocate(272);
  const Address context_ = allocate(1424);
  const Address image_ = allocate(2704);
  const Address zeros_ = allocate(8192);
};

TEST_F(ServerHeap, GivesTheRegistersThatLldbLacks) { EXPECT_EQ(zmm16(), kHeldInZmm16); }

TEST_F(ServerHeap, AStalePointerBeforeAChunksSizeIsNoRequest) {
  put(context_ - 2 * kWordBytes, zeros_);
  EXPECT_EQ(zmm16(), kHeldInZmm16);
}

TEST_F(ServerHeap, APointerIntoTheMiddleOfAChunkIsNoImage) {
  put(context_ + 64, zeros_ + 24);
  put(context_ + 72, kImageBytes);
  EXPECT_EQ(zmm16(), kHeldInZmm16);
}

TEST_F(ServerHeap, AContextThatTheThreadDoesNotPointToIsAnotherThreads) {
  const Address other = allocate(1424);
  put(other + 32, zeros_);
  put(other + 40, kImageBytes);
  put(other + 600, thread_);
  EXPECT_EQ(zmm16(), kHeldInZmm16);
}

TEST_F(ServerHeap, TwoImagesThatDifferGiveNone) {
  put(context_ + 64, zeros_);
  put(context_ + 72, kImageBytes);
  EXPECT_EQ(zmm16(), std::nullopt);
}

TEST_F(ServerHeap, AnImageThatLldbContradictsIsNotUsed) { EXPECT_EQ(zmm16(1), std::nullopt); }

}  // namespace
}  // namespace inspector
