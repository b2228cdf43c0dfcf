#include "debugger/naming/malloc_memory.h"

namespace inspector {

const MallocWalk& MallocMemory::from_variables() {
  if (from_variables_) return *from_variables_;
  malloc_ = read_malloc_heap(sources_.target, sources_.symbols, sources_.heap.collector_memory(),
                             sources_.progress);
  overlay_.chunks = std::move(malloc_->chunks);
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
  DynamicMemory dynamic(sources_.target, sources_.symbols, sources_.heap);
  MemoryCache memory(sources_.target);
  bool found = false;
  for (BlockId block = 0, count = sources_.heap.block_count(); block < count && !found; ++block) {
    if (block % 16384 == 0)
      sources_.progress.step("looking for malloc memory", double(block) / count);
    memory.for_each_word(sources_.heap.extent(block),
                         [&](Address, Address value) { found |= dynamic.contains(value); });
  }
  return blocks_may_own_chunks_.emplace(found);
}

bool MallocMemory::may_have_owner(const Root& root) {
  if (root.kind != RootKind::kGlobal || root.slot == 0) return false;
  if (sources_.symbols.module_at(root.slot) != nullptr) return false;
  return !sources_.variables.find(root, Variables::Want::kType);
}

}  // namespace inspector
