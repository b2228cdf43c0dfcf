// Which cells of the arena are blocks, and the way from an address to a block's id and back. It is
// built from the cross map, the span records and the cells' states, and never changes afterwards,
// so any number of threads may use it.
#pragma once

#include <cstdint>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/heap/libauto/collector.h"
#include "debugger/support/address_ranges.h"

namespace inspector::auto_heap {

struct Span {
  Address address = 0;
  std::uint64_t cell_bytes = 0;  // The whole span's, for a large block.
  Address owner = 0;             // A ThreadRecord.
  std::uint32_t first_page = 0;
  std::uint32_t page_count = 0;
  std::uint32_t cell_count = 0;
  BlockId first_id = 0;
  std::uint32_t block_count = 0;
  std::uint32_t first_group = 0;  // In the table's own bitmap.
  std::uint16_t common_type = 0;
  std::uint16_t leading_blocks = 0;  // Cells before the first gap, which need no bitmap.
  std::uint8_t zone = 0;             // Index into Collector::zones().
  bool large = false;
  bool swept = true;

  AddressRange range() const { return {address, address + page_count * format::kPageBytes}; }
};

// A block with its place and state. One that waits to be finalized has the life kCondemned.
struct Cell {
  BlockId id;
  Address address;
  const Span* span;
  std::uint8_t state;

  AddressRange range() const { return {address, address + span->cell_bytes}; }
  // Its number in its span. A large block's size may not fit 32 bits, but its number is 0.
  std::uint32_t index() const {
    return span->large ? 0
                       : static_cast<std::uint32_t>(address - span->address) /
                             static_cast<std::uint32_t>(span->cell_bytes);
  }
  std::uint8_t life() const { return state & format::kLifeMask; }
  bool is_local() const { return life() == format::kLocal || life() == format::kLocalTraced; }
  bool is_old() const { return life() == format::kMarkedEven || life() == format::kMarkedOdd; }
  bool is_condemned() const { return life() == format::kCondemned; }
};

class BlockTable {
 public:
  BlockTable(Collector& collector, Progress& progress);

  BlockId count() const { return static_cast<BlockId>(states_.size()); }
  const std::vector<Span>& spans() const { return spans_; }
  const Span* span_covering(Address address) const;
  Cell cell(BlockId id) const {
    const Span& span = span_of(id);
    return {id, address_in(span, id), &span, states_[id]};
  }
  AddressRange extent(BlockId id) const {
    const Span& span = span_of(id);
    const Address address = address_in(span, id);
    return {address, address + span.cell_bytes};
  }
  std::uint8_t state(BlockId id) const { return states_[id]; }
  bool is_condemned(BlockId id) const {
    return (states_[id] & format::kLifeMask) == format::kCondemned;
  }
  bool has_condemned() const { return has_condemned_; }
  const std::vector<BlockId>& retained() const { return retained_; }
  // Runs of the cells that are in a quarantine, in order.
  const std::vector<AddressRange>& quarantined() const { return quarantined_; }
  bool is_quarantined(Address address) const { return covers(quarantined_, address); }

  // The block that covers an address, in the zones whose indexes are bits of `zones`.
  BlockId find(Address address, std::uint32_t zones = ~0U) const {
    const std::uint64_t offset = address - base_;
    if (offset >= covered_bytes_) return kNoBlock;
    const Page& page = pages_[offset / format::kPageBytes];
    if ((zones >> page.zone & 1) == 0) return kNoBlock;
    const std::uint64_t in_span =
        offset % format::kPageBytes + page.pages_into_span * format::kPageBytes;
    const auto index = static_cast<std::uint32_t>(in_span * page.reciprocal >> 32);
    if (index < page.leading_blocks) return page.first_id + index;
    const Group& group = groups_[page.first_group + index / kGroupCells];
    const std::uint32_t bit = 1U << index % kGroupCells;
    if ((group.blocks & bit) == 0) return kNoBlock;
    return group.first_id + count_bits(group.blocks & (bit - 1));
  }

  // For an address in a block. It reads only what find() has just read. The low half of the product
  // is the fraction of a cell by which the address is past its start.
  bool is_start_of_small_cell(Address address) const {
    const std::uint64_t offset = address - base_;
    const Page& page = pages_[offset / format::kPageBytes];
    const std::uint64_t in_span =
        offset % format::kPageBytes + page.pages_into_span * format::kPageBytes;
    return static_cast<std::uint32_t>(in_span * page.reciprocal) < page.reciprocal &&
           address % format::kGranuleBytes == 0;
  }

  // A quick test that reads no table. If it fails, find() would find nothing.
  bool may_find(Address address) const { return address - base_ < covered_bytes_; }
  // Fetches what find() will read into the cache. may_find() must hold for the address.
  void prefetch_find(Address address) const {
    __builtin_prefetch(&pages_[(address - base_) / format::kPageBytes]);
  }

  // The block that a pointer would keep alive. A pointer cannot keep a condemned block alive.
  BlockId resolve(Address address, std::uint32_t zones) const {
    const BlockId id = find(address, zones);
    return id != kNoBlock && has_condemned_ && is_condemned(id) ? kNoBlock : id;
  }

  // Calls visit(cell) for `count` blocks from `first` on.
  template <typename Visit>
  void for_each(BlockId first, std::size_t count, Visit visit) const {
    if (count == 0) return;
    const Cell start = cell(first);
    const BlockId end = first + static_cast<BlockId>(count);
    std::uint64_t index = start.index();
    BlockId id = first;
    for (const Span* span = start.span; id < end; ++span, index = 0) {
      const BlockId span_end = std::min(end, span->first_id + span->block_count);
      const Group* groups = &groups_[span->first_group];
      for (; id < span_end; ++index) {
        if ((groups[index / kGroupCells].blocks >> index % kGroupCells & 1) == 0) continue;
        visit(Cell{id, span->address + index * span->cell_bytes, span, states_[id]});
        ++id;
      }
    }
  }

 private:
  static constexpr std::uint32_t kGroupCells = 32;
  static constexpr std::uint32_t kIdsForEachHint = 64;

  // A free page's entry is all zero. That leads to the first group, which has no blocks, so find()
  // needs no test for free pages.
  struct Page {
    std::uint32_t reciprocal;
    BlockId first_id;
    std::uint32_t first_group;
    std::uint16_t leading_blocks;
    std::uint8_t pages_into_span;
    std::uint8_t zone;
  };
  struct Group {
    std::uint32_t blocks;  // A bit for each cell.
    BlockId first_id;
  };

  // Baseline x86-64 has no instruction for this, and the compiler's version is a call.
  static std::uint32_t count_bits(std::uint32_t bits) {
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
  }

  const Span& span_of(BlockId id) const {
    if (id >= count()) fail_for_unknown(id);
    const Span* span = &spans_[span_hints_[id / kIdsForEachHint]];
    return id - span->first_id < span->block_count ? *span : search_for_span(id);
  }
  Address address_in(const Span& span, BlockId id) const {
    const std::uint32_t nth = id - span.first_id;
    return span.address +
           (nth < span.leading_blocks ? nth : search_for_cell(span, id)) * span.cell_bytes;
  }
  [[noreturn]] static void fail_for_unknown(BlockId id);
  const Span& search_for_span(BlockId id) const;
  std::uint32_t search_for_cell(const Span& span, BlockId id) const;

  void add_span(Span span, std::span<std::uint8_t> states, Collector& collector);
  void take_out_quarantined(const Span& span, std::span<std::uint8_t> states);
  void index_pages(Span& span);

  Address base_;
  std::uint64_t covered_bytes_ = 0;
  FlatArray<Page> pages_;
  FlatArray<Group> groups_;
  FlatArray<std::uint8_t> states_;  // By block.
  std::vector<Span> spans_;
  std::vector<std::uint32_t> span_hints_;  // The span of every kIdsForEachHint-th block.
  std::vector<BlockId> retained_;
  std::vector<AddressRange> quarantined_;
  bool has_condemned_ = false;
};

}  // namespace inspector::auto_heap
