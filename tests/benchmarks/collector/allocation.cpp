// Allocation alone: 32-byte blocks, of which only the latest 64 are alive.
#include "benchmark.h"

namespace bench {
namespace {

constexpr std::uint64_t kFullBlocks = 200'000'000;
constexpr std::uint64_t kQuickBlocks = 200'000;
constexpr std::uint64_t kLiveBlocks = 64;

struct Block {
  std::uint64_t words[4];
};

}  // namespace

Result run_allocation(const Options& options) {
  const std::uint64_t blocks = options.quick ? kQuickBlocks : kFullBlocks;
  Block* latest[kLiveBlocks];
  for (Block*& block : latest) block = autogc::make<Block>();
  std::uint64_t answer = 0;
  for (std::uint64_t i = 0; i < blocks; ++i) {
    Block*& block = latest[i % kLiveBlocks];
    answer += block->words[0];
    block = autogc::make<Block>();
    block->words[0] = i;
  }
  return {answer};
}

}  // namespace bench
