// Reads the block, root and weak-slot records that write_snapshot.cpp writes.
#include "debugger/snapshot/snapshot_heap.h"

#include <algorithm>

#include "debugger/graph/finalization_cycles.h"

namespace inspector::snapshot {

struct SnapshotHeap::Record {
  Block block;  // Without address and size.
  TypeId type = kNoType;
  SiteId site = kNoSite;
  std::size_t fate = 0;
  std::uint64_t reference_count = 0;
};

SnapshotHeap::SnapshotHeap(FlatArray<std::byte> payload, Progress& progress)
    : payload_(std::move(payload)) {
  Decoder in = decoder_at(0);
  decode(in, tables_);
  if (tables_.types.empty() || tables_.sites.empty()) fail_damaged("a table of names is missing");
  for (const SlotPattern& pattern : tables_.slots) {
    if (pattern.index_at > pattern.name.field.size()) fail_damaged("an index is outside its name");
  }
  index_blocks(in, progress);
  read_roots(in);
  read_weak_slots(in);
  if (in.remaining() != 0) {
    malloc_memory_.emplace(in, tables_, block_count(), progress);
    if (const std::uint64_t bytes = in.number(); bytes != 0) tables_.origin.resident_bytes = bytes;
    read_stores(in);
  }
  if (in.remaining() != 0) fail_damaged("other data follows its last record");
}

Decoder SnapshotHeap::decoder_at(std::size_t position) const {
  return Decoder({payload_.data(), payload_.size()}, position);
}

SnapshotHeap::Record SnapshotHeap::read_record(Decoder& in) const {
  Record record;
  Block& block = record.block;
  const std::uint64_t flags = in.below(kCondemned * 2, "a block's flags");
  block.scanning = static_cast<Scanning>(flags & kScanningMask);
  if (block.scanning > Scanning::kAllWeak) fail_out_of_range("a block's kind");
  block.finalized = (flags & kFinalized) != 0;
  block.young = (flags & kYoung) != 0;
  block.large = (flags & kLarge) != 0;
  block.tracked = (flags & kTracked) != 0;
  block.condemned = (flags & kCondemned) != 0;
  if ((flags & kHasOwners) != 0) {
    block.zone = in.below(kMaxTableEntries, "a block's zone");
    block.retain_count = in.below(std::uint64_t{1} << 32, "a retain count");
    block.local_to = in.number();
  }
  if (block.zone >= tables_.zones.size()) fail_out_of_range("a block's zone");
  record.type = in.below(tables_.types.size(), "a block's type");
  record.site = in.below(tables_.sites.size(), "a block's site");
  record.fate = in.below(tables_.fates.size(), "a block's fate");
  record.reference_count = in.count("references", kMaxReferences);
  return record;
}

template <typename Visit>
void SnapshotHeap::read_references(Decoder& in, BlockId from, std::uint64_t count,
                                   Visit visit) const {
  for (; count > 0; --count) {
    const std::uint64_t distance = in.number();
    const std::uint64_t to = distance % 2 == 0 ? from + distance / 2 : from - distance / 2 - 1;
    if (to >= stated_block_count_) fail_damaged("a reference leads to no block");
    Reference reference = {.from = from, .to = static_cast<BlockId>(to), .offset = in.number()};
    const std::uint64_t tag = in.below(tables_.slots.size() << kSlotShift, "a slot's name");
    reference.kind = static_cast<ReferenceKind>(tag & kKindMask);
    if ((tag & kPointsInside) != 0) reference.value = in.number();
    StoredSlot slot = {.offset = reference.offset,
                       .pattern = static_cast<std::uint32_t>(tag >> kSlotShift)};
    if (tables_.slots[slot.pattern].index_at) slot.index = in.number();
    visit(reference, slot);
  }
}

void SnapshotHeap::index_blocks(Decoder& in, Progress& progress) {
  stated_block_count_ = in.count("blocks", kMaxBlocks);
  Address end = 0;
  std::uint64_t references = 0;
  for (BlockId id = 0; id < stated_block_count_; ++id) {
    if (id % 65536 == 0) {
      progress.step("checking the snapshot", id / static_cast<double>(stated_block_count_));
    }
    const Address address = end + in.below(kAddressLimit - end, "a block's address");
    const std::uint64_t size = in.below(kAddressLimit - address, "a block's size");
    if (size == 0) fail_damaged("a block is empty");
    end = address + size;
    const std::size_t position = in.position();
    const Record record = read_record(in);
    references += record.reference_count;
    if (references > kMaxReferences) fail_past_limit("references", references, kMaxReferences);
    bool seen_weak = false;
    read_references(in, id, record.reference_count, [&](const Reference& reference, auto&) {
      const bool weak = reference.kind == ReferenceKind::kWeak;
      if (seen_weak && !weak) fail_damaged("a strong reference follows a weak one");
      seen_weak = weak;
    });
    index_.push_back({address, size, position, record.type, record.site});
  }
}

void SnapshotHeap::read_roots(Decoder& in) {
  RootName name;
  for (std::uint64_t left = in.count("roots", kMaxRoots); left > 0; --left) {
    const Root root = decode_root(in, index_.size());
    if (is_finalization_cycle(root)) {
      on_cycles_.push_back({root.block});  // The graph makes a root of it where one is needed.
    } else {
      roots_.push_back(root);
      root_name_positions_.push_back(in.position());
    }
    decode(in, name);
  }
}

void SnapshotHeap::read_weak_slots(Decoder& in) {
  RootName name;
  for (std::uint64_t left = in.count("weak slots", kMaxRoots); left > 0; --left) {
    WeakSlot& slot = weak_slots_.emplace_back();
    slot.slot = in.number();
    slot.value = in.number();
    slot.has_callback = in.below(2, "a flag") != 0;
    if (in.below(2, "a flag") == 0) continue;
    weak_name_positions_.emplace_back(slot.slot, in.position());
    decode(in, name);
  }
  std::sort(weak_name_positions_.begin(), weak_name_positions_.end());
}

void SnapshotHeap::read_stores(Decoder& in) {
  Address slot = 0;
  for (std::uint64_t left = in.count("logged stores", kMaxReferences); left > 0; --left) {
    slot += in.below(kAddressLimit - slot, "a stored slot");
    stores_.push_back(
        {slot, static_cast<SiteId>(in.below(tables_.sites.size(), "a store's site"))});
  }
}

SiteId SnapshotHeap::stored_at(Address slot) const {
  const auto found = std::ranges::lower_bound(stores_, slot, {}, &Store::slot);
  return found != stores_.end() && found->slot == slot ? found->site : kNoSite;
}

Block SnapshotHeap::block(BlockId id) const {
  Decoder in = decoder_at(index_[id].position);
  Block block = read_record(in).block;
  block.address = index_[id].address;
  block.size = index_[id].size;
  return block;
}

BlockId SnapshotHeap::find(Address address) const {
  const IndexEntry* after =
      std::partition_point(index_.begin(), index_.end(),
                           [&](const IndexEntry& each) { return each.address <= address; });
  if (after == index_.begin() || address - after[-1].address >= after[-1].size) return kNoBlock;
  return static_cast<BlockId>(after - 1 - index_.begin());
}

void SnapshotHeap::sizes(BlockId first, std::span<std::uint64_t> sizes) const {
  for (std::uint64_t& size : sizes) size = index_[first++].size;
}

void SnapshotHeap::scan(BlockId first, std::span<std::uint32_t> counts,
                        FlatArray<BlockId>& targets) const {
  for (std::uint32_t& count : counts) {
    const std::size_t before = targets.size();
    Decoder in = decoder_at(index_[first].position);
    const std::uint64_t stored = read_record(in).reference_count;
    read_references(in, first++, stored, [&](const Reference& reference, auto&) {
      if (reference.kind != ReferenceKind::kWeak) targets.push_back(reference.to);
    });
    count = static_cast<std::uint32_t>(targets.size() - before);
  }
}

std::vector<Reference> SnapshotHeap::references_from(BlockId id) const {
  std::vector<Reference> references;
  Decoder in = decoder_at(index_[id].position);
  const std::uint64_t stored = read_record(in).reference_count;
  references.reserve(stored);
  read_references(in, id, stored, [&](Reference reference, auto&) {
    reference.value += index_[reference.to].address;
    references.push_back(reference);
  });
  return references;
}

std::string_view SnapshotHeap::freed_by(BlockId id) const {
  Decoder in = decoder_at(index_[id].position);
  return tables_.fates[read_record(in).fate];
}

std::vector<StoredSlot> SnapshotHeap::slots_of(BlockId id) const {
  std::vector<StoredSlot> slots;
  Decoder in = decoder_at(index_[id].position);
  const std::uint64_t stored = read_record(in).reference_count;
  read_references(in, id, stored, [&](const Reference& reference, const StoredSlot& slot) {
    if (reference.kind != ReferenceKind::kAssociation) slots.push_back(slot);
  });
  std::sort(slots.begin(), slots.end(), [](auto& a, auto& b) { return a.offset < b.offset; });
  return slots;
}

RootName SnapshotHeap::root_name(std::size_t root_index) const {
  RootName name;
  Decoder in = decoder_at(root_name_positions_[root_index]);
  decode(in, name);
  return name;
}

std::optional<RootName> SnapshotHeap::weak_slot_name(Address slot) const {
  const auto found = std::partition_point(weak_name_positions_.begin(), weak_name_positions_.end(),
                                          [&](const auto& each) { return each.first < slot; });
  if (found == weak_name_positions_.end() || found->first != slot) return std::nullopt;
  RootName name;
  Decoder in = decoder_at(found->second);
  decode(in, name);
  return name;
}

}  // namespace inspector::snapshot
