#include "debugger/heap/libauto/block_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "debugger/heap/memory_cache.h"

namespace inspector::auto_heap {
namespace {

// Keeps a small span's cells countable in 16 bits.
constexpr std::uint32_t kMostPagesInSmallSpan = 127;

// Walks the cross map, and yields only spans whose records agree with each other.
class SpanReader {
 public:
  explicit SpanReader(Collector& collector)
      : collector_(collector),
        arena_(collector.arena()),
        cross_map_(collector.target()),
        records_(collector.target()) {}

  bool at_end() const { return page_ >= arena_.used_pages; }
  double fraction_done() const { return double(page_) / double(arena_.used_pages); }

  // Moves on by a span, or by one page that starts none.
  std::optional<Span> step() {
    const auto first = static_cast<std::uint32_t>(page_++);
    const std::optional<format::PageRecord> page = read_page(first);
    if (!page || page->zone == 0) return std::nullopt;
    if (page->first_page != first) {
      note_stray_page(first, *page);
      return std::nullopt;
    }
    const Address record_at = arena_.spans + std::uint64_t{first} * sizeof(format::SpanRecord);
    const auto record = records_.value<format::SpanRecord>(record_at);
    if (!record) {
      give_up("the table of spans", record_at);
      return std::nullopt;
    }
    if (const std::string fault = fault_in(first, *page, *record); !fault.empty()) {
      if (!is_cut_off_) damaged(first, fault);
      return std::nullopt;
    }
    page_ = std::uint64_t{first} + record->page_count;
    const std::uint32_t zone = *collector_.zone_index(page->zone);
    const bool large = page->cell_bytes == 0;
    return Span{.address = address_of(first),
                .cell_bytes = large ? record->page_count * format::kPageBytes : page->cell_bytes,
                .owner = record->owner,
                .first_page = first,
                .page_count = record->page_count,
                .cell_count = record->cell_count,
                .common_type = record->common_type,
                .zone = static_cast<std::uint8_t>(zone),
                .large = large,
                .swept = record->swept_epoch == collector_.zones()[zone].record.epoch};
  }

  void give_up(std::string_view what, Address address) {
    collector_.note_unreadable(what, address);
    page_ = arena_.used_pages;
    is_cut_off_ = true;
  }

 private:
  Address address_of(std::uint64_t page) const { return arena_.base + page * format::kPageBytes; }

  std::optional<format::PageRecord> read_page(std::uint64_t page) {
    const Address address = arena_.cross_map + page * sizeof(format::PageRecord);
    const auto record = cross_map_.value<format::PageRecord>(address);
    if (!record) give_up("the cross map", address);
    return record;
  }

  void damaged(std::uint32_t first_page, const std::string& fault) {
    collector_.note_damage(
        fmt::format("the span at {} is damaged: {}", hex(address_of(first_page)), fault));
    last_damaged_ = first_page;
  }

  // The collector opens a span's first page last and closes it first. While a thread is at work in
  // the collector, a page without its span is therefore no damage.
  void note_stray_page(std::uint32_t number, const format::PageRecord& page) {
    if (collector_.is_busy() || last_damaged_ == page.first_page) return;
    collector_.note_damage(fmt::format(
        "the cross map is damaged: it gives the page at {} to a span at {} that does not cover it",
        hex(address_of(number)), hex(address_of(page.first_page))));
    last_damaged_ = page.first_page;
  }

  std::string fault_in(std::uint32_t first, const format::PageRecord& page,
                       const format::SpanRecord& span) {
    if (!collector_.zone_index(page.zone)) return fmt::format("there is no zone {}", page.zone);
    const bool large = page.cell_bytes == 0;
    if (span.page_count == 0 || span.page_count > arena_.used_pages - first ||
        (!large && span.page_count > kMostPagesInSmallSpan)) {
      return fmt::format("it claims {} pages", span.page_count);
    }
    if (page.cell_bytes % format::kGranuleBytes != 0 ||
        page.cell_bytes > format::kLargestCellBytes ||
        page.reciprocal != (large ? 0 : format::reciprocal_of(page.cell_bytes))) {
      return fmt::format("its cell size is {} bytes, with the reciprocal {}", page.cell_bytes,
                         page.reciprocal);
    }
    if (span.cell_count != (large ? 1 : span.page_count * format::kPageBytes / page.cell_bytes)) {
      return fmt::format("it claims {} cells of {} bytes in {} pages", span.cell_count,
                         page.cell_bytes, span.page_count);
    }
    for (std::uint64_t next = 1; next < span.page_count; ++next) {
      const std::optional<format::PageRecord> other = read_page(first + next);
      if (!other || std::memcmp(&*other, &page, sizeof page) != 0) {
        return fmt::format("it claims {} pages, but the cross map disagrees about the one at {}",
                           span.page_count, hex(address_of(first + next)));
      }
    }
    return {};
  }

  Collector& collector_;
  const format::ArenaRecord& arena_;
  MemoryCache cross_map_;
  MemoryCache records_;
  std::uint64_t page_ = 0;
  std::optional<std::uint32_t> last_damaged_;
  bool is_cut_off_ = false;
};

// The dead cells of an unswept span are free, or condemned while their finalizers run.
void judge_unmarked(std::span<std::uint8_t> states, const format::ZoneRecord& zone) {
  const bool finalizing = zone.phase == format::Phase::kFinalizing;
  for (std::uint8_t& state : states) {
    if (!format::is_unmarked(state & format::kLifeMask, zone.marked_life)) continue;
    state = finalizing ? (state & ~format::kLifeMask) | format::kCondemned : 0;
  }
}

}  // namespace

BlockTable::BlockTable(Collector& collector, Progress& progress) : base_(collector.arena().base) {
  groups_.push_back({});
  SpanReader reader(collector);
  MemoryCache memory(collector.target());
  std::vector<std::uint8_t> states;
  for (std::uint64_t steps = 0; !reader.at_end(); ++steps) {
    if (steps % 1024 == 0) progress.step("finding blocks", reader.fraction_done());
    const std::optional<Span> span = reader.step();
    if (!span) continue;
    const Address states_at = collector.arena().states + format::cell_entry(span->first_page, 0);
    states.resize(span->cell_count);
    if (!memory.read(states_at, std::as_writable_bytes(std::span(states)))) {
      reader.give_up("the table of cell states", states_at);
      continue;
    }
    const format::ZoneRecord& zone = collector.zones()[span->zone].record;
    if (!span->swept) judge_unmarked(states, zone);
    if (zone.quarantine_bytes != 0) take_out_quarantined(*span, states);
    // A plain zone also holds back the cells that are freed while it marks.
    if ((zone.flags & (format::kRecycles | format::kPlain)) != 0)
      std::ranges::replace(states, format::kQuarantined, 0);
    add_span(*span, states, collector);
  }
}

void BlockTable::take_out_quarantined(const Span& span, std::span<std::uint8_t> states) {
  for (std::size_t index = 0; index < states.size(); ++index) {
    if ((states[index] & format::kLifeMask) != format::kQuarantined) continue;
    states[index] = 0;
    const Address cell = span.address + index * span.cell_bytes;
    if (quarantined_.empty() || quarantined_.back().end != cell)
      quarantined_.push_back({cell, cell});
    quarantined_.back().end += span.cell_bytes;
  }
}

void BlockTable::add_span(Span span, std::span<std::uint8_t> states, Collector& collector) {
  if (states_.size() + states.size() >= kNoBlock) {
    throw Error(fmt::format("the heap has more than {} blocks, the most that autogc can number",
                            kNoBlock - 1));
  }
  span.first_id = count();
  span.first_group = static_cast<std::uint32_t>(groups_.size());
  states_.reserve(states_.size() + states.size());
  std::uint8_t* kept = states_.data();
  BlockId next = span.first_id;
  std::uint32_t lives = 0;
  std::uint8_t flags = 0;
  // The groups cover one extra cell, so that an address in the unused end of the span finds a cell
  // that is no block.
  for (std::size_t first = 0; first <= states.size(); first += kGroupCells) {
    Group group{0, next};
    const std::size_t cells = std::min<std::size_t>(kGroupCells, states.size() - first);
    for (std::size_t i = 0; i < cells; ++i) {
      const std::uint8_t state = states[first + i];
      const std::uint32_t is_block = (state & format::kLifeMask) != format::kFree;
      kept[next] = state;
      next += is_block;
      group.blocks |= is_block << i;
      lives |= 1U << (state & format::kLifeMask);
      flags |= state;
    }
    groups_.push_back(group);
  }
  states_.resize(next);
  span.block_count = next - span.first_id;

  has_condemned_ |= (lives >> format::kCondemned & 1) != 0;
  if (lives >> (format::kCondemned + 1) != 0) {
    collector.note_damage(
        fmt::format("the span at {} is damaged: a cell's state has no meaning", hex(span.address)));
  }
  for (BlockId id = span.first_id; (flags & format::kRetained) != 0 && id < next; ++id) {
    if ((states_[id] & format::kRetained) != 0) retained_.push_back(id);
  }
  while (span_hints_.size() * kIdsForEachHint < next) span_hints_.push_back(spans_.size());
  index_pages(span);
  spans_.push_back(span);
}

void BlockTable::index_pages(Span& span) {
  std::uint32_t leading = 0;
  const Group* group = &groups_[span.first_group];
  for (; group->blocks == ~0U; ++group) leading += kGroupCells;
  span.leading_blocks = static_cast<std::uint16_t>(leading + __builtin_ctz(~group->blocks));

  pages_.resize(std::uint64_t{span.first_page} + span.page_count);
  covered_bytes_ = pages_.size() * format::kPageBytes;
  for (std::uint32_t page = 0; page < span.page_count; ++page) {
    pages_[std::uint64_t{span.first_page} + page] = {
        .reciprocal = span.large ? 0 : format::reciprocal_of(span.cell_bytes),
        .first_id = span.first_id,
        .first_group = span.first_group,
        .leading_blocks = span.leading_blocks,
        .pages_into_span = static_cast<std::uint8_t>(span.large ? 0 : page),
        .zone = span.zone};
  }
}

const Span* BlockTable::span_covering(Address address) const {
  const auto span = std::ranges::partition_point(
      spans_, [&](const Span& one) { return one.range().end <= address; });
  return span != spans_.end() && span->range().contains(address) ? &*span : nullptr;
}

void BlockTable::fail_for_unknown(BlockId id) {
  throw Error(fmt::format("there is no block number {}", id));
}

const Span& BlockTable::search_for_span(BlockId id) const {
  const std::size_t hint = id / kIdsForEachHint;
  const Span* last =
      hint + 1 < span_hints_.size() ? &spans_[span_hints_[hint + 1]] : &spans_.back();
  return *std::partition_point(&spans_[span_hints_[hint]], last, [&](const Span& one) {
    return one.first_id + one.block_count <= id;
  });
}

std::uint32_t BlockTable::search_for_cell(const Span& span, BlockId id) const {
  const Group* first = &groups_[span.first_group];
  const Group* group = std::partition_point(first, first + span.cell_count / kGroupCells + 1,
                                            [&](const Group& one) { return one.first_id <= id; }) -
                       1;
  std::uint32_t blocks = group->blocks;
  for (BlockId skipped = group->first_id; skipped < id; ++skipped) blocks &= blocks - 1;
  return static_cast<std::uint32_t>(group - first) * kGroupCells + __builtin_ctz(blocks);
}

}  // namespace inspector::auto_heap
