#include "debugger/heap/libauto/check_metadata.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace inspector::auto_heap {
namespace {

class MetadataChecker {
 public:
  MetadataChecker(const LibautoHeap& heap, const CardMap& cards)
      : heap_(heap),
        collector_(heap.collector()),
        blocks_(heap.blocks()),
        cards_(cards),
        memory_(collector_.target()),
        span_bytes_(collector_.zones().size()) {}

  std::vector<std::string> run(Progress& progress) {
    // The pages and blocks of a span that could not be read would all look wrong.
    const bool knows_all_spans = collector_.was_read_whole();
    const std::uint64_t used_pages = collector_.arena().used_pages;
    std::uint64_t page = 0;
    const auto check_free_pages_before = [&](std::uint64_t end) {
      for (; knows_all_spans && page < end; ++page) check_free_page(page);
    };
    for (const Span& span : blocks_.spans()) {
      progress.step("checking metadata", double(span.first_page) / double(used_pages));
      check_free_pages_before(span.first_page);
      check_span(span);
      page = std::uint64_t{span.first_page} + span.page_count;
    }
    check_free_pages_before(used_pages);
    if (!knows_all_spans || collector_.is_busy()) return findings_.lines();
    for (std::uint32_t index = 0; index < collector_.zones().size(); ++index) check_zone(index);
    return findings_.lines();
  }

 private:
  template <typename... Args>
  void report(fmt::format_string<Args...> pattern, Args&&... args) {
    findings_.add(fmt::format(pattern, std::forward<Args>(args)...));
  }

  // Empty if the states cannot be read. Opening the heap has already reported that, if blocks are
  // affected.
  std::span<const std::uint8_t> states_of(std::uint64_t first_page, std::uint64_t page_count) {
    states_.resize(page_count * format::kGranulesPerPage);
    const Address address = collector_.arena().states + first_page * format::kGranulesPerPage;
    if (!memory_.read(address, std::as_writable_bytes(std::span(states_)))) states_.clear();
    return states_;
  }

  static bool is_all_zero(std::span<const std::uint8_t> bytes) {
    return std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == 0; });
  }

  void check_free_page(std::uint64_t page) {
    const std::string address = hex(collector_.arena().base + page * format::kPageBytes);
    if (!is_all_zero(states_of(page, 1))) report("the free page at {} has a cell in use", address);
    // A span's cards are set before it opens, and cleaned after it closes.
    if (!collector_.is_busy() &&
        !is_all_zero(cards_.cards().subspan(page * format::kCardsPerPage, format::kCardsPerPage))) {
      report("the free page at {} has a card that is not clean", address);
    }
  }

  void check_span(const Span& span) {
    span_bytes_[span.zone] += span.range().size();
    if (span.owner != 0 && heap_.owner_of(span) == nullptr) {
      report("the span at {} belongs to {}, which is no registered thread", hex(span.address),
             hex(span.owner));
    }
    if (!span.large) check_cross_map(span);
    check_states(span);
    check_cards(span);
    blocks_.for_each(span.first_id, span.block_count, [&](const Cell& cell) { check_block(cell); });
  }

  // Checks the cross map without using its multiplication: it steps through the cells to find the
  // one under each card's first byte.
  void check_cross_map(const Span& span) {
    std::uint64_t cell = 0;
    for (std::uint64_t offset = 0; offset < span.range().size(); offset += format::kCardBytes) {
      while ((cell + 1) * span.cell_bytes <= offset) ++cell;
      const auto page = memory_.value<format::PageRecord>(
          collector_.arena().cross_map +
          (span.first_page + offset / format::kPageBytes) * sizeof(format::PageRecord));
      if (!page || format::cell_index(*page, offset) == cell) continue;
      return report("the cross map puts {} in cell {} of its span, but it is in cell {}",
                    hex(span.address + offset), format::cell_index(*page, offset), cell);
    }
  }

  void check_states(const Span& span) {
    const std::span<const std::uint8_t> states =
        states_of(span.first_page, span.large ? 1 : span.page_count);
    if (states.empty()) return;
    if (!is_all_zero(states.subspan(span.cell_count))) {
      report("the span at {} has a state for a cell past its end", hex(span.address));
    }
    for (std::uint64_t index = 0; index < span.cell_count; ++index) {
      if (states[index] == 0 || (states[index] & format::kLifeMask) != format::kFree) continue;
      report("the free cell at {} has the state {:#x}", hex(span.address + index * span.cell_bytes),
             states[index]);
    }
  }

  void check_cards(const Span& span) {
    const bool is_plain = collector_.zones()[span.zone].is_plain();
    for (Address card = span.address; card < span.range().end; card += format::kCardBytes) {
      const std::uint8_t value = cards_.at(card);
      if (value > format::kExemptCard || (is_plain && value == format::kDirtyCard)) {
        return report("the card for {} has the value {}", hex(card), value);
      }
    }
  }

  void check_block(const Cell& cell) {
    const bool is_plain = collector_.zones()[cell.span->zone].is_plain();
    if (cell.is_local()) {
      const char* fault = is_plain                                ? "is in a plain zone"
                          : cell.span->owner == 0                 ? "belongs to no thread"
                          : (cell.state & format::kRetained) != 0 ? "is retained"
                                                                  : nullptr;
      if (fault != nullptr) report("the block {} is local, but {}", hex(cell.address), fault);
      return;
    }
    if (is_plain || cell.is_condemned()) return;
    const std::uint64_t last = cards_.index_of(cell.range().end - 1);
    for (std::uint64_t card = cards_.index_of(cell.address); card <= last; ++card) {
      if (cards_.cards()[card] != format::kExemptCard) continue;
      return report(
          "the block {} is global, but stores into it skip the barrier: its card is exempt",
          hex(cell.address));
    }
  }

  bool is_free(Address address) const {
    const format::ArenaRecord& arena = collector_.arena();
    return address - arena.base < arena.used_pages * format::kPageBytes &&
           blocks_.find(address) == kNoBlock;
  }

  void check_zone(std::uint32_t index) {
    const ZoneTables& zone = collector_.zones()[index];
    if (zone.record.span_bytes != span_bytes_[index]) {
      report("zone \"{}\" counts {} bytes in its spans, but they have {}", zone.name,
             zone.record.span_bytes, span_bytes_[index]);
    }
    std::unordered_set<Address> root_slots;
    for (const format::RootEntry& root : zone.roots) {
      if (root_slots.insert(root.slot).second) continue;
      report("zone \"{}\" has the root {} twice", zone.name, hex(root.slot));
    }
    if (zone.record.phase == format::Phase::kIdle) check_entries_name_blocks(zone);
  }

  void check_entries_name_blocks(const ZoneTables& zone) {
    const auto check = [&](Address block, const char* what) {
      if (!is_free(block)) return;
      report("zone \"{}\" still has {} {}, which has been freed", zone.name, what, hex(block));
    };
    for (const format::WeakEntry& weak : zone.weak_slots) {
      check(weak.slot, "a weak slot at");
      check(weak.value, "a weak slot that refers to");
    }
    for (const auto& association : zone.associations) check(association.owner, "an association of");
    for (const auto& finalizer : zone.finalizers) check(finalizer.block, "a finalizer for");
    for (const format::BlockNote& note : zone.notes) {
      check(note.block, "a note about");
      const BlockId id = blocks_.find(note.block);
      if (note.extra_retains != 0 && id != kNoBlock &&
          (blocks_.state(id) & format::kRetained) == 0) {
        report("the block {} has a retain count, but is not marked as retained", hex(note.block));
      }
    }
  }

  const LibautoHeap& heap_;
  const Collector& collector_;
  const BlockTable& blocks_;
  const CardMap& cards_;
  MemoryCache memory_;
  std::vector<std::uint8_t> states_;
  std::vector<std::uint64_t> span_bytes_;  // By zone.
  Findings findings_;
};

}  // namespace

std::vector<std::string> check_metadata(const LibautoHeap& heap, const CardMap& cards,
                                        Progress& progress) {
  return MetadataChecker(heap, cards).run(progress);
}

}  // namespace inspector::auto_heap
