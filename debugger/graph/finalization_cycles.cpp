#include "debugger/graph/finalization_cycles.h"

#include <algorithm>
#include <unordered_set>

#include "debugger/graph/components.h"
#include "debugger/graph/spread.h"

namespace inspector {

std::vector<Root> find_finalization_cycles(const Heap& heap, const Adjacency& edges,
                                           std::span<const Root> other_roots, Progress& progress) {
  std::vector<OrderedFinalizer> finalizers = heap.ordered_finalizers();
  if (finalizers.empty()) return {};
  std::ranges::sort(finalizers, {}, &OrderedFinalizer::block);

  BlockSet held(edges.block_count());
  FlatArray<BlockId> queue;
  for (const Root& root : other_roots) {
    if (held.insert(root.block)) queue.push_back(root.block);
  }
  spread(edges, queue, 0, held, progress);

  Components components(edges, std::move(held), progress);
  std::unordered_set<std::uint32_t> found;
  std::vector<Root> roots;
  for (const auto& [block, ignores_self] : finalizers) {
    components.explore(block);
    const std::uint32_t component = components.component_of(block);
    const bool is_cycle = components.has_other_blocks(block) ||
                          (!ignores_self && std::ranges::count(edges.of(block), block) != 0);
    if (component == 0 || !is_cycle || !found.insert(component).second) continue;
    roots.push_back({.kind = RootKind::kFinalizer,
                     .exact = true,
                     .block = block,
                     .value = heap.extent(block).begin,
                     .detail = kFinalizationCycle});
  }
  return roots;
}

}  // namespace inspector
