// A list or ring of any length that takes no memory: block n refers to block n + 1, and the global
// g_head to block 0. Every block is a 32-byte Node.
#pragma once

#include "tests/debugger/fakes/fake_heap.h"

namespace inspector {

class ChainHeap : public FakeHeap {
 public:
  static constexpr std::uint64_t kBlockBytes = 32;

  ChainHeap(BlockId length, bool is_ring);

  BlockId block_count() const override { return length_; }
  Block block(BlockId id) const override { return {kFirstAddress + id * kBlockBytes, kBlockBytes}; }
  BlockId find(Address address) const override;
  void scan(BlockId first, std::span<std::uint32_t> counts,
            FlatArray<BlockId>& targets) const override;
  std::vector<Reference> references_from(BlockId id) const override;
  const Entry& entry(BlockId /*id*/) const override { return entries.front(); }

 private:
  BlockId next(BlockId id) const { return id + 1 < length_ ? id + 1 : is_ring_ ? 0 : kNoBlock; }

  BlockId length_;
  bool is_ring_;
};

}  // namespace inspector
