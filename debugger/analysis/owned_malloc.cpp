#include "debugger/analysis/owned_malloc.h"

namespace inspector {

std::optional<OwnedMalloc> find_owned_malloc(View& view) {
  if (!view.knows_malloc_bytes()) return std::nullopt;
  View& above = view.for_sizes();
  const Heap& heap = above.heap();
  const BlockId first_chunk = heap.first_chunk();
  OwnedMalloc owned{.by_block = FlatArray<std::uint64_t>(first_chunk)};
  const std::size_t chunks = heap.block_count() - first_chunk;
  if (chunks == 0) return owned;
  FlatArray<std::uint64_t> sizes(chunks);
  heap.sizes(first_chunk, {sizes.data(), chunks});
  FlatArray<BlockId> owners(chunks);
  const Reachability& paths = above.reachability();
  const std::span<const BlockId> order = paths.order();
  for (std::uint32_t position = 0; position < order.size(); ++position) {
    const BlockId node = order[position];
    if (node < first_chunk) continue;
    const std::uint32_t before = paths.parent_position(position);
    const BlockId parent = before != kNoPosition ? order[before] : kNoBlock;
    const bool is_behind_chunk = parent != kNoBlock && parent >= first_chunk;
    const BlockId owner = is_behind_chunk ? owners[parent - first_chunk] : parent;
    owners[node - first_chunk] = owner;
    owned.bytes += sizes[node - first_chunk];
    if (owner != kNoBlock) owned.by_block[owner] += sizes[node - first_chunk];
  }
  return owned;
}

}  // namespace inspector
