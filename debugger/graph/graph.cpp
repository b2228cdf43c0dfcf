#include "debugger/graph/graph.h"

#include <fmt/core.h>

namespace inspector {

Graph::Graph(const Heap& heap, Progress& progress)
    : heap_(&heap), edges_(std::make_shared<Edges>()) {
  for (const Root& root : heap.roots()) {
    if (root.block >= heap.block_count()) {
      throw Error("the heap is damaged: it has a root of a block that does not exist");
    }
  }
  edges_->forward = scan_references(heap, progress);
}

Graph Graph::without(const Filter& filter, Progress& progress) const {
  Graph result = *this;
  if (filter.ignores_root) {
    auto kept = std::make_shared<std::vector<Root>>();
    for (const Root& root : roots()) {
      progress.step("choosing roots", double(&root - roots().data()) / double(roots().size()));
      if (!filter.ignores_root(root)) kept->push_back(root);
    }
    result.kept_roots_ = std::move(kept);
  }
  if (!filter.ignores_reference) return result;

  result.edges_ = std::make_shared<Edges>();
  result.edges_->ignores = [earlier = edges_->ignores,
                            added = filter.ignores_reference](const Reference& reference) {
    return (earlier && earlier(reference)) || added(reference);
  };
  Adjacency& kept = result.edges_->forward;
  kept.starts.resize(std::size_t{block_count()} + 1);
  for (BlockId block = 0; block < block_count(); ++block) {
    if (block % 4096 == 0) progress.step("choosing references", double(block) / block_count());
    if (!forward().of(block).empty()) {
      for (const Reference& slot : result.references_from(block)) {
        kept.neighbours.push_back(slot.to);
      }
    }
    kept.starts[block + 1] = static_cast<EdgeIndex>(kept.neighbours.size());
  }
  return result;
}

std::span<const Root> Graph::roots() const { return kept_roots_ ? *kept_roots_ : heap_->roots(); }

const Adjacency& Graph::reverse(Progress& progress) const {
  if (edges_->reverse.starts.empty()) {
    edges_->reverse = transpose(edges_->forward, heap_->scans_in_parallel(), progress);
  }
  return edges_->reverse;
}

std::vector<Reference> Graph::references_from(BlockId block) const {
  std::vector<Reference> references = heap_->references_from(block);
  std::erase_if(references, [this](const Reference& reference) {
    return reference.kind == ReferenceKind::kWeak ||
           (edges_->ignores && edges_->ignores(reference));
  });
  return references;
}

Reference Graph::reference_between(BlockId from, BlockId to) const {
  // The lowest value is the block's start if any slot has that: a vector's begin, not its end.
  Reference best;
  for (const Reference& slot : references_from(from)) {
    if (slot.to == to && (best.to == kNoBlock || slot.value < best.value)) best = slot;
  }
  if (best.to == kNoBlock) {
    throw Error(fmt::format("block {} changed while it was being read: is the program running?",
                            hex(heap_->block(from).address)));
  }
  return best;
}

}  // namespace inspector
