#include "debugger/analysis/block_search.h"

#include <algorithm>

#include "debugger/analysis/view.h"

namespace inspector {
namespace {

struct Ranked {
  std::uint64_t weight;
  BlockId id;

  bool operator<(const Ranked& other) const {
    return weight != other.weight ? weight > other.weight : id < other.id;
  }
};

}  // namespace

FoundBlocks find_blocks(View& view, const std::function<bool(BlockId, const Block&)>& is_wanted,
                        BlockOrder order, std::uint64_t limit) {
  const Heap& heap = view.heap();
  FoundBlocks found;
  std::vector<Ranked> best;  // A heap with the last of them on top.
  for (BlockId id = 0, count = heap.block_count(); id < count; ++id) {
    if (id % 16384 == 0) view.progress().step("choosing blocks", double(id) / count);
    const Block block = heap.block(id);
    if (!is_wanted(id, block)) continue;
    found.amount += {1, block.size};
    const Ranked ranked{order == BlockOrder::kRetainedBytes ? view.retained(id).bytes
                        : order == BlockOrder::kSize        ? block.size
                        : order == BlockOrder::kRetainCount ? block.retain_count
                                                            : 0,
                        id};
    if (best.size() == limit) {
      if (limit == 0 || !(ranked < best.front())) continue;
      std::pop_heap(best.begin(), best.end());
      best.pop_back();
    }
    best.push_back(ranked);
    std::push_heap(best.begin(), best.end());
  }
  std::sort_heap(best.begin(), best.end());
  for (const Ranked& ranked : best) found.first.push_back(ranked.id);
  return found;
}

std::set<BlockId> large_blocks_in_associations(Session& session) {
  const Heap& heap = session.heap();
  std::set<BlockId> held;
  for (const Root& root : heap.roots()) {
    if (root.kind == RootKind::kAssociation && heap.block(root.block).large)
      held.insert(root.block);
  }
  std::set<BlockId> owners;
  for (BlockId id = 0, count = heap.block_count(); id < count; ++id) {
    if (id % 16384 == 0) session.progress().step("finding large blocks", double(id) / count);
    if (!heap.block(id).large) continue;
    for (const BlockId referrer : session.graph().reverse(session.progress()).of(id)) {
      if (!owners.insert(referrer).second) continue;
      for (const Reference& slot : heap.references_from(referrer)) {
        if (slot.kind == ReferenceKind::kAssociation && heap.block(slot.to).large) {
          held.insert(slot.to);
        }
      }
    }
  }
  return held;
}

}  // namespace inspector
