#include "tests/debugger/fakes/chain_heap.h"

namespace inspector {

ChainHeap::ChainHeap(BlockId length, bool is_ring) : length_(length), is_ring_(is_ring) {
  add("Node", kBlockBytes);
  link(0, 0, "next");
  add_global("g_head", 0);
}

BlockId ChainHeap::find(Address address) const {
  const std::uint64_t index = (address - kFirstAddress) / kBlockBytes;
  return index < length_ ? static_cast<BlockId>(index) : kNoBlock;
}

void ChainHeap::scan(BlockId first, std::span<std::uint32_t> counts,
                     FlatArray<BlockId>& targets) const {
  for (std::uint32_t& count : counts) {
    const BlockId to = next(first++);
    count = to == kNoBlock ? 0 : 1;
    if (to != kNoBlock) targets.push_back(to);
  }
}

std::vector<Reference> ChainHeap::references_from(BlockId id) const {
  if (next(id) == kNoBlock) return {};
  return {{id, next(id), 0, block(next(id)).address}};
}

}  // namespace inspector
