#include "debugger/analysis/owners.h"

#include "debugger/graph/overlay_heap.h"

namespace inspector {
namespace {

// The way to the node of an inner root that is a root in the overlay too.
Path way_to_unowned(View& overlay, const InnerRoot& inner) {
  Path alone{.blocks = {inner.node}};
  if (inner.kind_as_root == OwnerKind::kCycle) {
    if (inner.node == inner.root.block) return alone;
    return overlay.path_between(inner.root.block, inner.node).value_or(alone);
  }
  const RootSearch search = overlay.search_roots(inner.node);
  if (inner.kind_as_root == OwnerKind::kGarbage) {
    return find_way_from_garbage(overlay, search).value_or(alone);
  }
  if (inner.kind_as_root == OwnerKind::kVariable) {
    for (std::size_t number = 0; number < search.root_count(); ++number) {
      if (!as_overlay(overlay.heap())->inner_root(search.root(number))) return search.path(number);
    }
    return alone;
  }
  const Adjacency& referrers = overlay.graph().reverse(overlay.progress());
  for (std::size_t place = 0; place < search.visited().size(); ++place) {
    if (referrers.of(search.visited()[place]).empty()) return search.path_from_visited(place);
  }
  return alone;
}

// `path` leads to the node of `inner`, or is empty if no root does.
WayToSlot complete(View& overlay, const InnerRoot& inner, Path path) {
  const OverlayHeap& heap = *as_overlay(overlay.heap());
  WayToSlot way{.slot = heap.as_reference(inner), .is_on_cycle = overlay.is_on_cycle(inner.root)};
  const InnerRoot* first = path.blocks.empty() ? &inner
                           : path.root         ? heap.inner_root(*path.root)
                                               : nullptr;
  if (first == nullptr) {
    // A block that only a stale word of a thread points to is as good as dead.
    const bool is_dead = is_transient(*path.root) && path.root->block < heap.first_chunk() &&
                         overlay.rank_of(*path.root) == RootRank::kDoubtful;
    if (is_dead) way.kind = OwnerKind::kGarbage;
    way.path = std::move(path);
    return way;
  }
  if (way.is_on_cycle && first->kind_as_root == OwnerKind::kCycle) first = &inner;
  way.kind = first->kind_as_root;
  way.path = way_to_unowned(overlay, *first);
  if (first != &inner)
    way.path.blocks.insert(way.path.blocks.end(), path.blocks.begin(), path.blocks.end());
  return way;
}

WayToSlot complete(View& overlay, const InnerRoot& inner) {
  const Reachability& holders = overlay.holders();
  return complete(overlay, inner,
                  holders.reachable(inner.node) ? holders.path(inner.node) : Path());
}

}  // namespace

std::optional<WayToSlot> find_way_to_slot(View& view, const Root& root) {
  if (root.block >= view.heap().first_chunk() || !view.names().may_have_owner(root)) return {};
  View& overlay = view.overlay();
  const InnerRoot* inner = as_overlay(overlay.heap())->inner_root(root);
  if (inner == nullptr) return std::nullopt;
  return complete(overlay, *inner);
}

std::optional<WayToSlot> split_at_last_root(View& overlay, Path& path) {
  const OverlayHeap& heap = *as_overlay(overlay.heap());
  std::vector<BlockId>& blocks = path.blocks;
  for (auto after = blocks.end() - 1; after != blocks.begin(); --after) {
    if (!heap.is_only_inner_root(after[-1], *after)) continue;
    const InnerRoot& inner =
        *heap.inner_root(overlay.graph().links_along({after - 1, after + 1})[0]);
    Path before{path.root, {blocks.begin(), after}};
    blocks.erase(blocks.begin(), after);
    path.root = inner.root;
    return complete(overlay, inner, std::move(before));
  }
  const InnerRoot* inner = heap.inner_root(*path.root);
  return inner != nullptr ? std::optional(complete(overlay, *inner)) : std::nullopt;
}

std::optional<Path> find_way_from_garbage(View& overlay, const RootSearch& search) {
  for (std::size_t place = 0; place < search.visited().size(); ++place) {
    const BlockId node = search.visited()[place];
    if (node < overlay.heap().first_chunk() && !overlay.reachability().reachable(node)) {
      return search.path_from_visited(place);
    }
  }
  return std::nullopt;
}

}  // namespace inspector
