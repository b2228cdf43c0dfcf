// A snapshot's payload seen as a Heap. The constructor checks every record once; after that they
// are decoded where they lie, so a snapshot costs its payload and four words a block.
#pragma once

#include <optional>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/snapshot/encoding.h"
#include "debugger/snapshot/stored_overlay.h"

namespace inspector::snapshot {

class SnapshotHeap final : public Heap {
 public:
  SnapshotHeap(FlatArray<std::byte> payload, Progress& progress);

  std::string collector_name() const override { return tables_.collector; }
  Capabilities capabilities() const override { return capabilities_in_snapshot(tables_.collector); }
  const std::vector<Zone>& zones() const override { return tables_.zones; }
  BlockId block_count() const override { return static_cast<BlockId>(index_.size()); }
  Block block(BlockId id) const override;
  BlockId find(Address address) const override;
  void sizes(BlockId first, std::span<std::uint64_t> sizes) const override;
  void scan(BlockId first, std::span<std::uint32_t> counts,
            FlatArray<BlockId>& targets) const override;
  bool scans_in_parallel() const override { return true; }
  std::vector<Reference> references_from(BlockId id) const override;
  std::span<const Root> roots() const override { return roots_; }
  std::vector<WeakSlot> weak_slots() const override { return weak_slots_; }
  std::vector<OrderedFinalizer> ordered_finalizers() const override { return on_cycles_; }
  std::vector<std::string> blind_spots() const override { return tables_.blind_spots; }
  std::vector<std::string> warnings() const override { return tables_.origin.warnings; }
  std::string_view freed_by(BlockId id) const override;

  // The names that lie among the records, for SnapshotNames.
  const Tables& tables() const { return tables_; }
  TypeId type_of(BlockId id) const { return index_[id].type; }
  SiteId site_of(BlockId id) const { return index_[id].site; }
  bool has_logged_stores() const override { return !stores_.empty(); }
  SiteId stored_at(Address slot) const;
  std::vector<StoredSlot> slots_of(BlockId id) const;  // By offset.
  RootName root_name(std::size_t root_index) const;
  std::optional<RootName> weak_slot_name(Address slot) const;
  // Null for a snapshot that was taken without it.
  const StoredOverlay* malloc_memory() const { return malloc_memory_ ? &*malloc_memory_ : nullptr; }

 private:
  struct IndexEntry {
    Address address;
    std::uint64_t size;
    std::uint64_t position;  // Of the block's flags in the payload.
    TypeId type;
    SiteId site;
  };
  struct Store {
    Address slot;
    SiteId site;
  };
  struct Record;

  Decoder decoder_at(std::size_t position) const;
  Record read_record(Decoder& in) const;
  // Calls visit(reference, slot), where reference.value is the distance into its target.
  template <typename Visit>
  void read_references(Decoder& in, BlockId from, std::uint64_t count, Visit visit) const;
  void index_blocks(Decoder& in, Progress& progress);
  void read_roots(Decoder& in);
  void read_weak_slots(Decoder& in);
  void read_stores(Decoder& in);

  FlatArray<std::byte> payload_;
  Tables tables_;
  std::uint64_t stated_block_count_ = 0;
  FlatArray<IndexEntry> index_;
  std::vector<Root> roots_;
  std::vector<std::size_t> root_name_positions_;
  std::vector<OrderedFinalizer> on_cycles_;  // One for each finalization cycle.
  std::vector<WeakSlot> weak_slots_;
  std::vector<std::pair<Address, std::size_t>> weak_name_positions_;  // By slot.
  std::optional<StoredOverlay> malloc_memory_;
  std::vector<Store> stores_;  // By slot.
};

}  // namespace inspector::snapshot
