// A heap with its malloc memory laid over it, so that every search can go on through chunks.
//
// Its ids are the overlay's nodes. A root whose slot lies in a node, an *inner root*, becomes a
// reference from that node, and the variables that point to chunks become roots. An inner root
// also stays a root if no live block or variable surely owns it, or if it is on a cycle. So the
// same blocks are reachable here as in the heap below.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "debugger/graph/block_set.h"
#include "debugger/graph/graph.h"
#include "debugger/graph/owner_kind.h"
#include "debugger/heap/overlay.h"

namespace inspector {

struct InnerRoot {
  Root root;
  BlockId node = kNoBlock;  // That its slot is in.
  // Whether a live block or a variable surely owns that node. It is then a root only on a cycle.
  bool is_owned = false;
  OwnerKind kind_as_root = OwnerKind::kCycle;
};

class OverlayHeap final : public Heap {
 public:
  // `blocks` is the graph of the heap below, with nothing ignored, and `roots` are those of its
  // roots that count. `is_live` says whether they reach a block. `blocks` and `overlay` must
  // outlive this object.
  OverlayHeap(const Graph& blocks, const Overlay& overlay, std::span<const Root> roots,
              const std::function<bool(const Root&)>& may_have_owner,
              const std::function<bool(BlockId)>& is_live, bool ignores_stacks, Progress& progress);

  std::span<const InnerRoot> inner_roots() const { return inner_roots_; }
  // Both return null for a root or a reference that is no inner root.
  const InnerRoot* inner_root(const Root& root) const;
  const InnerRoot* inner_root(const Reference& reference) const;
  Reference as_reference(const InnerRoot& inner) const;
  // Whether the step from one node to the next is an inner root, and no reference below.
  bool is_only_inner_root(BlockId from, BlockId to) const;
  // The owned inner roots that keep their own owners alive. `edges` are this heap's, less those
  // that `ignores` names, which may be empty.
  std::vector<Root> find_cycles(const Adjacency& edges,
                                const std::function<bool(const Reference&)>& ignores,
                                Progress& progress) const;

  std::string collector_name() const override { return below_.collector_name(); }
  Capabilities capabilities() const override { return below_.capabilities(); }
  const std::vector<Zone>& zones() const override { return below_.zones(); }
  BlockId block_count() const override { return first_chunk_ + overlay_.chunks.count(); }
  BlockId first_chunk() const override { return first_chunk_; }
  Block block(BlockId id) const override;
  AddressRange extent(BlockId id) const override;
  BlockId find(Address address) const override;
  // A chunk's size here is what it adds to a retained size: 0 unless only blocks own it.
  void sizes(BlockId first, std::span<std::uint64_t> sizes) const override;
  void scan(BlockId first, std::span<std::uint32_t> counts,
            FlatArray<BlockId>& targets) const override;
  bool scans_in_parallel() const override { return below_.scans_in_parallel(); }
  std::vector<Reference> references_from(BlockId id) const override;
  std::vector<Reference> references_along(std::span<const BlockId> path) const override;
  bool is_list(std::span<const BlockId> path, const ListLink& link) const override;
  std::span<const Root> roots() const override { return roots_; }
  std::vector<OrderedFinalizer> ordered_finalizers() const override {
    return below_.ordered_finalizers();
  }
  std::vector<std::string> blind_spots() const override { return below_.blind_spots(); }
  std::string_view freed_by(BlockId id) const override;
  std::optional<RegisteredType> registered_type(BlockId id) const override;
  std::vector<std::string> registered_type_names() const override {
    return below_.registered_type_names();
  }

 private:
  std::span<const InnerRoot> inner_roots_in(BlockId node) const;
  Reference as_reference(BlockId from, const MallocPointer& pointer) const;
  void add_own_references(BlockId from, BlockId to, std::vector<Reference>& references) const;
  void judge_inner_roots(const std::function<bool(BlockId)>& is_live, Progress& progress);
  bool leads_to_inner_root(BlockId chunk, BlockSet& known_not_to) const;
  void take_anchors_and_charge_chunks(bool ignores_stacks, Progress& progress);

  const Graph& blocks_;
  const Heap& below_;
  const Overlay& overlay_;
  const BlockId first_chunk_;
  std::vector<InnerRoot> inner_roots_;  // By node, and then by slot.
  BlockSet has_inner_roots_;
  BlockSet is_charged_;
  std::vector<Root> roots_;
};

// Null for any other heap.
inline const OverlayHeap* as_overlay(const Heap& heap) {
  return dynamic_cast<const OverlayHeap*>(&heap);
}

}  // namespace inspector
