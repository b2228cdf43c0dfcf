#include "debugger/graph/overlay_heap.h"

#include <algorithm>
#include <tuple>

#include "debugger/graph/components.h"
#include "debugger/graph/finalization_cycles.h"
#include "debugger/graph/prefetch_rows.h"
#include "debugger/graph/root_rank.h"
#include "debugger/support/parallel.h"

namespace inspector {
namespace {

constexpr const char* kPhase = "finding the owners of malloc memory";

// The chunks that some blocks and anchors lead to, without passing through another block.
template <typename FromBlock, typename FromAnchor, typename Follows>
BlockSet chunks_reached(const Overlay& overlay, FromBlock from_block, FromAnchor from_anchor,
                        Follows follows, Progress& progress) {
  BlockSet reached(overlay.starts.size());
  FlatArray<BlockId> pending;
  const auto take_pointers_of = [&](BlockId node) {
    for (const MallocPointer& pointer : overlay.pointers_from(node)) {
      if (follows(pointer) && reached.insert(pointer.to)) pending.push_back(pointer.to);
    }
  };
  for (const Anchor& anchor : overlay.anchors) {
    if (from_anchor(anchor) && reached.insert(anchor.root.block))
      pending.push_back(anchor.root.block);
  }
  for (BlockId block = 0, count = overlay.first_chunk(); block < count; ++block) {
    if (!overlay.pointers_from(block).empty() && from_block(block)) take_pointers_of(block);
  }
  for (std::size_t next = 0; next < pending.size(); ++next) {
    if (next % 65536 == 0) progress.step(kPhase, double(next) / overlay.chunks.count());
    prefetch_rows(overlay.starts, overlay.pointers, pending, next);
    take_pointers_of(pending[next]);
  }
  return reached;
}

constexpr auto kAny = [](const auto&) { return true; };
constexpr auto kNone = [](const auto&) { return false; };
constexpr auto kIsSure = [](const auto& holder) { return !holder.is_doubtful; };

}  // namespace

OverlayHeap::OverlayHeap(const Graph& blocks, const Overlay& overlay, std::span<const Root> roots,
                         const std::function<bool(const Root&)>& may_have_owner,
                         const std::function<bool(BlockId)>& is_live, bool ignores_stacks,
                         Progress& progress)
    : blocks_(blocks),
      below_(blocks.heap()),
      overlay_(overlay),
      first_chunk_(blocks.block_count()),
      has_inner_roots_(overlay.starts.size()) {
  for (const Root& root : roots) {
    if (is_finalization_cycle(root)) continue;  // Each graph finds its own.
    const BlockId node = may_have_owner(root) ? find(root.slot) : kNoBlock;
    if (node == kNoBlock) {
      roots_.push_back(root);
    } else {
      inner_roots_.push_back({root, node});
    }
  }
  run_side_by_side(
      useful_thread_count(*this), progress,
      [&](Progress& own) { is_charged_ = chunks_reached(overlay_, kAny, kNone, kAny, own); },
      [&] {
        if (!inner_roots_.empty()) judge_inner_roots(is_live, progress);
      });
  take_anchors_and_charge_chunks(ignores_stacks, progress);
}

void OverlayHeap::judge_inner_roots(const std::function<bool(BlockId)>& is_live,
                                    Progress& progress) {
  const auto owns = [](const MallocPointer& pointer) { return pointer.owns != 0; };
  const auto is_dead = [&](BlockId block) { return !is_live(block); };
  const BlockSet owned = chunks_reached(overlay_, is_live, kIsSure, owns, progress);
  for (InnerRoot& inner : inner_roots_) {
    inner.is_owned = inner.node < first_chunk_ ? is_live(inner.node) : owned.contains(inner.node);
  }
  BlockSet by_garbage, by_any;
  if (!std::ranges::all_of(inner_roots_, &InnerRoot::is_owned)) {
    by_garbage = chunks_reached(overlay_, is_dead, kNone, kAny, progress);
    by_any = chunks_reached(overlay_, is_live, kAny, kAny, progress);
  }
  std::erase_if(inner_roots_, [&](InnerRoot& inner) {
    if (inner.is_owned) return false;
    const bool is_in_block = inner.node < first_chunk_;
    roots_.push_back(inner.root);
    inner.kind_as_root = is_in_block || by_garbage.contains(inner.node) ? OwnerKind::kGarbage
                         : by_any.contains(inner.node)                  ? OwnerKind::kVariable
                                                                        : OwnerKind::kLost;
    // Its owner may be in the memory that was not read, so nothing is said of it.
    return inner.kind_as_root == OwnerKind::kLost && !overlay_.shortfall.empty();
  });
  std::ranges::sort(inner_roots_, {}, [](const InnerRoot& inner) {
    return std::tuple(inner.node, inner.root.slot, inner.root.block);
  });
  for (const InnerRoot& inner : inner_roots_) has_inner_roots_.insert(inner.node);
}

bool OverlayHeap::leads_to_inner_root(BlockId chunk, BlockSet& known_not_to) const {
  std::vector<BlockId> reached;
  if (known_not_to.insert(chunk)) reached.push_back(chunk);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    if (has_inner_roots_.contains(reached[next])) {
      for (const BlockId node : reached) known_not_to.erase(node);
      return true;
    }
    for (const MallocPointer& pointer : overlay_.pointers_from(reached[next])) {
      if (known_not_to.insert(pointer.to)) reached.push_back(pointer.to);
    }
  }
  return false;
}

// Without stacks, a block is charged with a chunk that a local variable points to as well. A local
// variable that owns a root stays, since that root is a registered one.
void OverlayHeap::take_anchors_and_charge_chunks(bool ignores_stacks, Progress& progress) {
  BlockSet without_roots(overlay_.starts.size());
  std::vector<bool> is_taken;
  for (const Anchor& anchor : overlay_.anchors) {
    is_taken.push_back(!ignores_stacks || !is_transient(anchor.root) ||
                       leads_to_inner_root(anchor.root.block, without_roots));
    if (is_taken.back()) roots_.push_back(anchor.root);
  }
  const auto counts = [&](const Anchor& anchor) {
    return is_taken[&anchor - overlay_.anchors.data()] && !anchor.is_doubtful;
  };
  chunks_reached(overlay_, kNone, counts, kIsSure, progress).for_each([&](BlockId node) {
    is_charged_.erase(node);
  });
  // The bytes of a pool's objects are counted in the pool's chunk.
  const Chunks& chunks = overlay_.chunks;
  for (ChunkId object = chunks.malloc_chunk_count(); object < chunks.count(); ++object) {
    if (chunks.find_malloc_chunk(chunks.extent(object).begin) != kNoChunk) {
      is_charged_.erase(first_chunk_ + object);
    }
  }
}

std::span<const InnerRoot> OverlayHeap::inner_roots_in(BlockId node) const {
  if (!has_inner_roots_.contains(node)) return {};
  return {std::ranges::lower_bound(inner_roots_, node, {}, &InnerRoot::node),
          std::ranges::upper_bound(inner_roots_, node, {}, &InnerRoot::node)};
}

const InnerRoot* OverlayHeap::inner_root(const Root& root) const {
  if (root.kind != RootKind::kGlobal || root.block >= first_chunk_ || inner_roots_.empty()) {
    return nullptr;
  }
  const BlockId node = find(root.slot);
  if (node == kNoBlock) return nullptr;
  return inner_root({node, root.block, root.slot - extent(node).begin});
}

const InnerRoot* OverlayHeap::inner_root(const Reference& reference) const {
  const std::span<const InnerRoot> all = inner_roots_in(reference.from);
  if (all.empty() || reference.kind == ReferenceKind::kAssociation) return nullptr;
  const auto wanted = std::pair(extent(reference.from).begin + reference.offset, reference.to);
  const auto place = [](const InnerRoot& inner) {
    return std::pair(inner.root.slot, inner.root.block);
  };
  const auto found = std::ranges::lower_bound(all, wanted, {}, place);
  return found != all.end() && place(*found) == wanted ? &*found : nullptr;
}

Reference OverlayHeap::as_reference(const InnerRoot& inner) const {
  return {inner.node, inner.root.block, inner.root.slot - extent(inner.node).begin,
          inner.root.value,
          inner.root.exact ? ReferenceKind::kExact : ReferenceKind::kConservative};
}

Reference OverlayHeap::as_reference(BlockId from, const MallocPointer& pointer) const {
  return {from, pointer.to, std::uint64_t{pointer.word} * kWordBytes, extent(pointer.to).begin};
}

bool OverlayHeap::is_only_inner_root(BlockId from, BlockId to) const {
  if (to >= first_chunk_ || !has_inner_roots_.contains(from)) return false;
  return from >= first_chunk_ || std::ranges::count(blocks_.forward().of(from), to) == 0;
}

std::vector<Root> OverlayHeap::find_cycles(const Adjacency& edges,
                                           const std::function<bool(const Reference&)>& ignores,
                                           Progress& progress) const {
  if (std::ranges::none_of(inner_roots_, &InnerRoot::is_owned)) return {};
  // A pointer back to the owner of a root makes a circle, but nothing that must be broken.
  Adjacency owning;
  owning.starts.resize(std::size_t{block_count()} + 1);
  for (BlockId node = 0; node < block_count(); ++node) {
    if (node % 65536 == 0) progress.step(kPhase, double(node) / block_count());
    for (const BlockId to : edges.of(node)) {
      if (to < first_chunk_) owning.neighbours.push_back(to);
    }
    for (const MallocPointer& pointer : overlay_.pointers_from(node)) {
      if (pointer.owns && !(ignores && ignores(as_reference(node, pointer)))) {
        owning.neighbours.push_back(pointer.to);
      }
    }
    owning.starts[node + 1] = static_cast<EdgeIndex>(owning.neighbours.size());
  }
  Components components(owning, BlockSet(block_count()), progress);
  std::vector<Root> cycles;
  for (const InnerRoot& inner : inner_roots_) {
    if (!inner.is_owned || (ignores && ignores(as_reference(inner)))) continue;
    components.explore(inner.root.block);
    if (components.component_of(inner.node) == components.component_of(inner.root.block)) {
      cycles.push_back(inner.root);
    }
  }
  return cycles;
}

Block OverlayHeap::block(BlockId id) const {
  if (id < first_chunk_) return below_.block(id);
  return {.address = extent(id).begin, .size = extent(id).size(), .scanning = Scanning::kNone};
}

AddressRange OverlayHeap::extent(BlockId id) const {
  return id < first_chunk_ ? below_.extent(id) : overlay_.chunks.extent(id - first_chunk_);
}

BlockId OverlayHeap::find(Address address) const {
  if (const BlockId block = below_.find(address); block != kNoBlock) return block;
  const ChunkId chunk = overlay_.chunks.find(address);
  return chunk != kNoChunk ? first_chunk_ + chunk : kNoBlock;
}

void OverlayHeap::sizes(BlockId first, std::span<std::uint64_t> sizes) const {
  const std::size_t blocks =
      std::min<std::size_t>(sizes.size(), first_chunk_ - std::min(first, first_chunk_));
  if (blocks != 0) below_.sizes(first, sizes.first(blocks));
  for (std::size_t i = blocks; i < sizes.size(); ++i) {
    const auto node = static_cast<BlockId>(first + i);
    sizes[i] = is_charged_.contains(node) ? extent(node).size() : 0;
  }
}

void OverlayHeap::scan(BlockId first, std::span<std::uint32_t> counts,
                       FlatArray<BlockId>& targets) const {
  for (std::uint32_t& count : counts) {
    const BlockId node = first++;
    const std::size_t before = targets.size();
    if (node < first_chunk_) targets.append(blocks_.forward().of(node));
    for (const MallocPointer& pointer : overlay_.pointers_from(node)) targets.push_back(pointer.to);
    for (const InnerRoot& inner : inner_roots_in(node)) targets.push_back(inner.root.block);
    count = static_cast<std::uint32_t>(targets.size() - before);
  }
}

// `to` is kNoBlock for the references to any node.
void OverlayHeap::add_own_references(BlockId from, BlockId to,
                                     std::vector<Reference>& references) const {
  for (const MallocPointer& pointer : overlay_.pointers_from(from)) {
    if (to == kNoBlock || pointer.to == to) references.push_back(as_reference(from, pointer));
  }
  for (const InnerRoot& inner : inner_roots_in(from)) {
    if (to == kNoBlock || inner.root.block == to) references.push_back(as_reference(inner));
  }
}

std::vector<Reference> OverlayHeap::references_from(BlockId id) const {
  std::vector<Reference> references;
  if (id < first_chunk_) references = below_.references_from(id);
  add_own_references(id, kNoBlock, references);
  std::stable_partition(references.begin(), references.end(),
                        [](const Reference& one) { return one.kind != ReferenceKind::kWeak; });
  return references;
}

// The heap below is much quicker with a long stretch of a path than with one hop at a time.
std::vector<Reference> OverlayHeap::references_along(std::span<const BlockId> path) const {
  std::vector<Reference> references;
  for (std::size_t first = 0; first + 1 < path.size();) {
    std::size_t last = first;
    while (last + 1 < path.size() && std::max(path[last], path[last + 1]) < first_chunk_ &&
           (last == first || !has_inner_roots_.contains(path[last - 1]))) {
      ++last;
    }
    if (last != first) {
      const std::vector<Reference> below =
          below_.references_along(path.subspan(first, last - first + 1));
      references.insert(references.end(), below.begin(), below.end());
    }
    first = std::max(last, first + 1);
    add_own_references(path[first - 1], path[first], references);
  }
  return references;
}

bool OverlayHeap::is_list(std::span<const BlockId> path, const ListLink& link) const {
  const bool is_below = std::ranges::all_of(
      path, [&](BlockId node) { return node < first_chunk_ && !has_inner_roots_.contains(node); });
  return is_below ? below_.is_list(path, link) : Heap::is_list(path, link);
}

std::string_view OverlayHeap::freed_by(BlockId id) const {
  return id < first_chunk_ ? below_.freed_by(id) : "";
}

std::optional<RegisteredType> OverlayHeap::registered_type(BlockId id) const {
  return id < first_chunk_ ? below_.registered_type(id) : std::nullopt;
}

}  // namespace inspector
