// From an address to its page, span, cell and card. Nothing here takes a lock.
//
// Who may write a cell's state depends on the cell:
//  - A free or local cell: only the thread that owns its span.
//  - A global block, in a pause: markers, with plain stores.
//  - A global block, at other times: any thread, by compare-and-swap. Unless it is marking the
//    block, it also holds the zone's span monitor. Nothing is swept during marking, so a sweeper
//    that holds that monitor can rewrite sixteen states at a time.
#pragma once

#include "libauto/os/memory.h"
#include "libauto/os/published.h"

namespace libauto {

using format::kCardBytes;
using format::kPageBytes;
using format::Life;
using format::SpanRecord;
inline constexpr std::size_t kSmallestSpanBytes = 4 * kPageBytes;
using PageNumber = std::uint32_t;  // 0 is no page.

enum SpanFlag : std::uint8_t {
  kTouched = 1,   // It may hold young cells: a generational sweep cannot skip it.
  kListed = 2,    // Among its bin's available spans.
  kHasHoles = 4,  // Cells were freed since `free_cells` was counted.
  kHasRetained = 8,
  kHasAttachments = 16,  // A table may name one of its blocks.
  kGuarded = 32,         // It is followed by a guard page, which is released with it.
  kHasHeldCells = 64,    // Freed cells wait for its next sweep: see Space::holds_freed_cells().
};

inline format::PageRecord& page_record(PageNumber page) {
  return pointer_to<format::PageRecord>(published.arena.cross_map)[page];
}
inline SpanRecord& span_record(PageNumber first_page) {
  return pointer_to<SpanRecord>(published.arena.spans)[first_page];
}
inline std::uint8_t* span_states(PageNumber first_page) {
  return pointer_to<std::uint8_t>(published.arena.states) + format::cell_entry(first_page, 0);
}
inline Address page_address(PageNumber page) { return published.arena.base + page * kPageBytes; }
inline Range span_range(PageNumber first_page) {
  return {page_address(first_page), page_address(first_page + span_record(first_page).page_count)};
}
inline std::size_t span_cell_bytes(PageNumber first_page) {
  const std::size_t bytes = page_record(first_page).cell_bytes;
  return bytes != 0 ? bytes : span_range(first_page).size();
}
inline std::uint8_t& card_of(Address address) {
  return pointer_to<std::uint8_t>(
      published.arena.cards)[(address - published.arena.base) / kCardBytes];
}
inline std::uint16_t& annotation_of(const std::uint8_t* state) {
  return pointer_to<std::uint16_t>(
      published.arena.annotations)[address_of(state) - published.arena.states];
}
inline bool has_flag(const SpanRecord& span, SpanFlag flag) {
  return (peek(span.flags) & flag) != 0;
}
inline void set_flags(SpanRecord& span, unsigned flags) {
  if ((peek(span.flags) & flags) != flags) __atomic_or_fetch(&span.flags, flags, __ATOMIC_RELAXED);
}
inline void clear_flags(SpanRecord& span, unsigned flags) {
  if ((peek(span.flags) & flags) != 0) __atomic_and_fetch(&span.flags, ~flags, __ATOMIC_RELAXED);
}

constexpr Life life_of(std::uint8_t state) { return static_cast<Life>(state & format::kLifeMask); }
constexpr std::uint8_t with_life(std::uint8_t state, unsigned life) {
  return (state & ~format::kLifeMask) | life;
}
constexpr bool is_local(Life life) {
  return life == format::kLocal || life == format::kLocalTraced;
}

struct Cell {
  Address address = 0;
  std::size_t bytes = 0;
  std::uint8_t* state = nullptr;
  PageNumber first_page = 0;

  explicit operator bool() const { return state != nullptr; }
  Range range() const { return {address, address + bytes}; }
  SpanRecord& span() const { return span_record(first_page); }
  Life life() const { return life_of(peek(*state)); }
  bool has(std::uint8_t bit) const { return (peek(*state) & bit) != 0; }
};

inline Cell cell_in_span(PageNumber first_page, std::size_t index) {
  const std::size_t bytes = span_cell_bytes(first_page);
  return {page_address(first_page) + index * bytes, bytes, span_states(first_page) + index,
          first_page};
}

// A copy of what a lookup in one span needs, good while the span stays open. A tracer keeps the
// last one, since the next pointer most often leads into the same span.
struct SpanCells {
  static inline std::uint8_t no_cell_state = 0;

  // A quick test, which looks only at the first kSmallestSpanBytes of the span. For the rest of a
  // longer span it says no, and the caller looks the span up again.
  bool covers(Address address) const { return address - begin < kSmallestSpanBytes; }
  [[gnu::always_inline]] Cell at(Address address) const {
    const std::uint64_t index = format::cell_index({.reciprocal = reciprocal}, address - begin);
    std::uint8_t* const state = states + index;
    if (state == nullptr) __builtin_unreachable();
    return {begin + index * cell_bytes, cell_bytes, state, first_page};
  }

  // A new SpanCells describes a single free cell at an address outside any arena. So a tracer need
  // not test whether it has one yet.
  Address begin = Address{1} << 63;
  std::size_t cell_bytes = 0;
  std::uint8_t* states = &no_cell_state;
  std::uint32_t reciprocal = 0;
  PageNumber first_page = 0;
};
static_assert(format::kLargestCellBytes >= kSmallestSpanBytes, "a large block is a span too");

// A copy of what a lookup needs, for a loop to keep in registers. It sees no page that is first
// used after it was made.
class CellFinder {
 public:
  explicit CellFinder(std::uint32_t zone_number)
      : used_bytes_(load(published.arena.used_pages) * kPageBytes),
        base_(published.arena.base),
        cross_map_(pointer_to<format::PageRecord>(published.arena.cross_map)),
        states_(pointer_to<std::uint8_t>(published.arena.states)),
        zone_number_(zone_number) {}

  Range used_range() const { return {base_, base_ + used_bytes_}; }

  // Null unless the address is in a span of this zone.
  [[gnu::always_inline]] const format::PageRecord* page_at(Address address) const {
    const std::uint64_t offset = address - base_;
    if (offset >= used_bytes_) return nullptr;
    const format::PageRecord& page = cross_map_[offset / kPageBytes];
    // Pairs with the publish in Space::open_span(): the other fields are then this span's.
    return load(page.zone) == zone_number_ ? &page : nullptr;
  }

  [[gnu::always_inline]] SpanCells span_of(const format::PageRecord& page) const {
    const PageNumber first_page = page.first_page;
    std::size_t bytes = page.cell_bytes;
    if (bytes == 0) [[unlikely]]
      bytes = span_record(first_page).page_count * kPageBytes;
    return {base_ + first_page * kPageBytes, bytes, states_ + format::cell_entry(first_page, 0),
            page.reciprocal, first_page};
  }

  // The cell of this zone that covers the address, free or not.
  [[gnu::always_inline]] Cell at(Address address) const {
    const format::PageRecord* page = page_at(address);
    return page != nullptr ? span_of(*page).at(address) : Cell{};
  }

 private:
  std::uint64_t used_bytes_;
  Address base_;
  const format::PageRecord* cross_map_;
  std::uint8_t* states_;
  std::uint32_t zone_number_;
};

// 0 for an address in no span.
inline std::uint32_t zone_number_at(Address address) {
  const std::uint64_t page = (address - peek(published.arena.base)) / kPageBytes;
  return page < load(published.arena.used_pages) ? load(page_record(page).zone) : 0;
}

// Left unmarked by the last collection, and not yet swept.
inline bool is_dead(const format::ZoneRecord& zone, const Cell& cell) {
  // Pairs with the publish in Space::sweep(): if the span counts as swept, its dead cells are free.
  const std::uint32_t swept_epoch = load(cell.span().swept_epoch);
  // The caller may be parked between any two of these loads, which acquire so that they stay in
  // this order. `marked_life` changes only once every span is swept. So if the span is still
  // unswept at the end, the cell's life and `marked_life` belong to the same collection.
  return swept_epoch != load(zone.epoch) &&
         format::is_unmarked(life_of(load(*cell.state)), load(zone.marked_life)) &&
         load(cell.span().swept_epoch) == swept_epoch;
}

// Whether a block that find_block() returned is garbage. It finds garbage only while the finalizers
// of that garbage's collection are running. The order of the tests matters if the block is set
// aside between them.
inline bool is_garbage(const format::ZoneRecord& zone, const Cell& block) {
  return is_dead(zone, block) || block.life() == format::kCondemned;
}

// The block that covers an address.
[[gnu::always_inline]] inline Cell find_block(const format::ZoneRecord& zone, Address address) {
  const Cell cell = CellFinder(zone.number).at(address);
  // The load pairs with Cycle::set_phase(), which enters kFinalizing before it raises the epoch. We
  // look at the life again because the garbage may be set aside while the caller is parked here.
  if (!cell || (is_dead(zone, cell) && load(zone.phase) != format::Phase::kFinalizing &&
                cell.life() != format::kCondemned))
    return {};
  // This is is_block() in fewer instructions, which every barrier runs twice.
  static_assert(format::kFree == 0 && format::kQuarantined == 7);
  return ((peek(*cell.state) + 1) & 6) != 0 ? cell : Cell{};
}

inline Cell find_block_start(const format::ZoneRecord& zone, Address address) {
  const Cell block = find_block(zone, address);
  return block.address == address ? block : Cell{};
}

// Calls `visit(first_page)` for each span of a zone that starts in [from, used pages), until it
// returns false. Returns where to go on from. `visit` may close the span.
template <typename Visit>
PageNumber visit_spans_from(std::uint32_t zone_number, PageNumber page, const Visit& visit) {
  for (const std::uint64_t end = load(published.arena.used_pages); page < end;) {
    if (load(page_record(page).zone) != zone_number || page_record(page).first_page != page) {
      ++page;
      continue;
    }
    const PageNumber first_page = page;
    page += span_record(first_page).page_count;
    if (!visit(first_page)) return page;
  }
  return 0;
}

template <typename Visit>
void for_each_span(std::uint32_t zone_number, const Visit& visit) {
  visit_spans_from(zone_number, 1, [&](PageNumber first_page) {
    visit(first_page);
    return true;
  });
}

template <typename Visit>
void for_each_used_cell(PageNumber first_page, const Visit& visit) {
  const std::uint8_t* states = span_states(first_page);
  for (std::size_t index = 0, count = span_record(first_page).cell_count; index < count; ++index) {
    if (format::is_block(life_of(peek(states[index])))) visit(cell_in_span(first_page, index));
  }
}

}  // namespace libauto
