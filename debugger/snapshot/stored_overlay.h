// The malloc memory in a snapshot, with its names. write_snapshot.cpp writes it.
#pragma once

#include <optional>
#include <vector>

#include "debugger/heap/overlay.h"
#include "debugger/snapshot/encoding.h"

namespace inspector::snapshot {

class StoredOverlay {
 public:
  struct Slot {
    BlockId node = kNoBlock;
    StoredSlot name;
  };

  // Checks every record. The decoder's bytes must outlive this object.
  StoredOverlay(Decoder& in, const Tables& tables, BlockId block_count, Progress& progress);

  const Overlay& overlay() const { return overlay_; }
  TypeId type_of(ChunkId chunk) const { return types_[chunk]; }
  // Null unless the slot points to a chunk or is a root.
  const Slot* slot(BlockId node, std::uint64_t offset) const;
  RootName name_of(const Root& anchor) const;
  bool may_have_owner(const Root& root) const;

 private:
  void read_chunks(Decoder& in, const Tables& tables, BlockId block_count);
  void read_slots(Decoder& in, const Tables& tables, BlockId block_count, Progress& progress);
  void read_anchors(Decoder& in, BlockId block_count);

  Overlay overlay_;
  FlatArray<TypeId> types_;
  FlatArray<Slot> slots_;                                // By node, and then by offset.
  std::vector<std::pair<Root, RootName>> anchor_names_;  // In order.
  std::vector<Address> inner_slots_;                     // In order.
};

}  // namespace inspector::snapshot
