#include "debugger/naming/malloc_memory.h"

#include <atomic>

#include "debugger/support/address_ranges.h"
#include "debugger/support/parallel.h"

namespace inspector {
namespace {

// Sets `found` if a word of the blocks points into `dynamic`, and stops early once any thread has.
// `dynamic` is a copy, since it remembers its last answers and each thread needs its own.
void look_for_pointers(DynamicMemory dynamic, std::span<const BlockSummary> blocks,
                       const Target& target, std::atomic<bool>& found) {
  constexpr std::uint64_t kLongRunBytes = 64 << 10;
  MemoryCache memory(target);
  for (auto block = blocks.begin(); block != blocks.end() && !found;) {
    AddressRange run = block->extent;
    while (++block != blocks.end() && block->extent.begin == run.end &&
           run.size() < kLongRunBytes) {
      run.end = block->extent.end;
    }
    memory.for_each_word(run, [&](Address, Address value) {
      if (dynamic.contains(value)) found = true;
    });
  }
}

}  // namespace

const Chunks& MallocMemory::chunks() {
  if (!malloc_) {
    malloc_ = read_malloc_heap(sources_.target, sources_.symbols, sources_.heap.collector_memory(),
                               sources_.progress);
    overlay_.chunks = std::move(malloc_->chunks);
  }
  return overlay_.chunks;
}

const MallocWalk& MallocMemory::from_variables() {
  if (from_variables_) return *from_variables_;
  chunks();
  auto walk = std::make_unique<MallocWalk>(sources_, *malloc_, overlay_.chunks);
  walk->walk_from_variables();
  return *(from_variables_ = std::move(walk));
}

const MallocWalk& MallocMemory::from_everything(const ShapeOf& shape_of_block) {
  if (from_everything_) return *from_everything_;
  // Both walks add objects. Their order is fixed, so that no id depends on what was asked before.
  from_variables();
  std::vector<Address> inner_slots;
  for (const Root& root : sources_.heap.roots()) {
    if (may_have_owner(root)) inner_slots.push_back(root.slot);
  }
  auto walk = std::make_unique<MallocWalk>(sources_, *malloc_, overlay_.chunks);
  walk->walk_all(shape_of_block, inner_slots, overlay_);
  return *(from_everything_ = std::move(walk));
}

bool MallocMemory::blocks_may_own_chunks() {
  if (blocks_may_own_chunks_) return *blocks_may_own_chunks_;
  const Heap& heap = sources_.heap;
  const DynamicMemory dynamic(sources_.target, sources_.symbols, heap);
  constexpr std::size_t kBlocksInPiece = 1 << 13;
  const std::size_t count = heap.block_count();
  std::atomic<bool> found = false;
  const auto search = [&](std::size_t piece) {
    if (found) return;
    const std::size_t first = piece * kBlocksInPiece;
    std::vector<BlockSummary> blocks(std::min(kBlocksInPiece, count - first));
    heap.summarize(static_cast<BlockId>(first), blocks);
    look_for_pointers(dynamic, blocks, sources_.target, found);
  };
  // Where memory is missing, a warning names the first read that failed. That must not be a race.
  const unsigned threads = heap.blind_spots().empty() ? useful_thread_count(heap) : 1;
  for_each_piece((count + kBlocksInPiece - 1) / kBlocksInPiece, threads, sources_.progress,
                 "looking for malloc memory", search);
  return blocks_may_own_chunks_.emplace(found);
}

std::vector<Reference> MallocMemory::find_members(const MallocWalk& walk) {
  const Heap& heap = sources_.heap;
  const std::vector<AddressRange> collected = heap.collector_memory();
  MemoryCache memory(sources_.target);
  std::vector<Reference> members;
  for (ChunkId chunk = 0, count = overlay_.chunks.count(); chunk < count; ++chunk) {
    if (chunk % 16384 == 0) sources_.progress.step("looking for Members", double(chunk) / count);
    const ShapeId shape = walk.shape_of(chunk);
    const Type* element = sources_.shapes[shape].element;
    if (element == nullptr || element->kind == TypeKind::kScalar) continue;
    const AddressRange extent = overlay_.chunks.extent(chunk);
    memory.for_each_word(extent, [&](Address slot, Address value) {
      if (value == 0) return;
      const Link link = sources_.shapes.link(shape, extent.begin, slot - extent.begin);
      if (link.is_member && link.hold != Hold::kNone && any_contains(collected, value)) {
        members.push_back(
            {heap.block_count() + chunk, heap.find(value), slot - extent.begin, value});
      }
    });
  }
  return members;
}

bool MallocMemory::may_have_owner(const Root& root) {
  if (root.kind != RootKind::kGlobal || root.slot == 0 || root.role != RootRole::kPlain) {
    return false;
  }
  if (sources_.symbols.module_at(root.slot) != nullptr) return false;
  return !sources_.variables.find(root, Variables::Want::kType);
}

}  // namespace inspector
