#include "debugger/graph/graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <numeric>

#include "debugger/graph/finalization_cycles.h"
#include "debugger/graph/overlay_heap.h"
#include "debugger/graph/read_references.h"

namespace inspector {
namespace {

bool is_no_edge(const Reference& one, const std::function<bool(const Reference&)>& ignores) {
  return one.kind == ReferenceKind::kWeak || (ignores && ignores(one));
}

}  // namespace

Graph::Graph(const Heap& heap, Progress& progress)
    : heap_(&heap), edges_(std::make_shared<Edges>()) {
  for (const Root& root : heap.roots()) {
    if (root.block >= heap.block_count()) {
      throw Error("the heap is damaged: it has a root of a block that does not exist");
    }
  }
  edges_->forward = scan_references(heap, progress);
  find_cycles(/*also_held_ones=*/false, progress);
}

// Which cycles need a root depends on the other roots and the edges, so each graph finds its own.
void Graph::find_cycles(bool also_held_ones, Progress& progress) {
  const OverlayHeap* overlay = as_overlay(*heap_);
  if (overlay == nullptr && heap_->ordered_finalizers().empty()) return;
  auto all = std::make_shared<std::vector<Root>>();
  std::ranges::remove_copy_if(roots(), std::back_inserter(*all), [&](const Root& root) {
    const InnerRoot* inner = overlay != nullptr ? overlay->inner_root(root) : nullptr;
    return is_finalization_cycle(root) || (inner != nullptr && inner->is_owned);
  });
  if (overlay != nullptr) {
    std::ranges::copy(overlay->find_cycles(forward(), edges_->ignores, progress),
                      std::back_inserter(*all));
  }
  const std::span<const Root> others = also_held_ones ? std::span<const Root>() : *all;
  const std::vector<Root> cycles = find_finalization_cycles(*heap_, forward(), others, progress);
  all->insert(all->end(), cycles.begin(), cycles.end());
  kept_roots_ = std::move(all);
}

Graph Graph::with_all_finalization_cycles(Progress& progress) const {
  Graph result = *this;
  result.find_cycles(/*also_held_ones=*/true, progress);
  return result;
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
  if (!filter.ignores_reference) {
    if (filter.ignores_root) result.find_cycles(/*also_held_ones=*/false, progress);
    return result;
  }

  result.edges_ = std::make_shared<Edges>();
  result.edges_->ignores = [earlier = edges_->ignores,
                            added = filter.ignores_reference](const Reference& reference) {
    return (earlier && earlier(reference)) || added(reference);
  };
  Adjacency& kept = result.edges_->forward;
  kept.starts.resize(std::size_t{block_count()} + 1);
  FlatArray<BlockId> holders;
  for (BlockId block = 0; block < block_count(); ++block) {
    if (!forward().of(block).empty()) holders.push_back(block);
  }
  const auto keep = [&](std::span<const Reference> slots) {
    for (const Reference& slot : slots) {
      kept.neighbours.push_back(slot.to);
      ++kept.starts[slot.from + 1];
    }
  };
  result.for_each_batch_of_references(holders, progress, "choosing references", keep);
  std::partial_sum(kept.starts.begin(), kept.starts.end(), kept.starts.begin());
  result.find_cycles(/*also_held_ones=*/false, progress);
  return result;
}

std::span<const Root> Graph::roots() const { return kept_roots_ ? *kept_roots_ : heap_->roots(); }

const Adjacency& Graph::reverse(Progress& progress) const {
  if (edges_->reverse.starts.empty()) {
    edges_->reverse = transpose(edges_->forward, useful_thread_count(*heap_), progress);
  }
  return edges_->reverse;
}

std::vector<Reference> Graph::not_ignored(std::vector<Reference> references) const {
  if (edges_->ignores) std::erase_if(references, std::cref(edges_->ignores));
  return references;
}

std::vector<Reference> Graph::references_from(BlockId block) const {
  std::vector<Reference> references = heap_->references_from(block);
  std::erase_if(references, [&](const Reference& one) { return is_no_edge(one, edges_->ignores); });
  return references;
}

void Graph::for_each_batch_of_references(
    std::span<const BlockId> blocks, Progress& progress, std::string_view phase,
    const std::function<void(std::span<const Reference>)>& visit) const {
  const auto is_dropped = [&](const Reference& one) { return is_no_edge(one, edges_->ignores); };
  read_references(*heap_, blocks, progress, phase, [&](auto /*batch*/, std::span<Reference> all) {
    visit({all.begin(), std::remove_if(all.begin(), all.end(), is_dropped)});
  });
}

std::vector<Reference> Graph::references_between(BlockId from, BlockId to) const {
  const BlockId hop[] = {from, to};
  return not_ignored(heap_->references_along(hop));
}

std::vector<Reference> Graph::links_along(std::span<const BlockId> path) const {
  std::vector<Reference> slots = not_ignored(heap_->references_along(path));
  std::size_t next = 0;
  std::size_t hop = 0;
  const auto next_is_of_hop = [&] {
    return next < slots.size() && slots[next].from == path[hop] && slots[next].to == path[hop + 1];
  };
  for (; hop + 1 < path.size(); ++hop) {
    if (!next_is_of_hop()) {
      throw Error(fmt::format("block {} changed while it was being read: is the program running?",
                              hex(heap_->extent(path[hop]).begin)));
    }
    // The lowest value is the block's start if any slot has that: a vector's begin, not its end.
    for (slots[hop] = slots[next++]; next_is_of_hop(); ++next) {
      if (slots[next].value < slots[hop].value) slots[hop] = slots[next];
    }
  }
  slots.resize(hop);
  return slots;
}

}  // namespace inspector
