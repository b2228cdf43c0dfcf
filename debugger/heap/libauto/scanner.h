// Reads the words of blocks that the collector would scan: none, all, or those that a layout or a
// scan rule names.
// It is quickest on blocks in address order. One thread uses a scanner at a time.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "debugger/heap/libauto/block_table.h"
#include "debugger/heap/libauto/classes.h"

namespace inspector::auto_heap {

// Consecutive words of one block.
struct Run {
  Address first_slot;
  std::span<const std::uint64_t> words;
  bool exact;  // The collector was told that they are pointers.
};

inline Reference reference_in(const Cell& from, const Run& run, std::size_t word, BlockId to) {
  return {from.id, to, run.first_slot - from.address + word * kWordBytes, run.words[word],
          run.exact ? ReferenceKind::kExact : ReferenceKind::kConservative};
}

class Scanner {
 public:
  // A `limit` for blocks that come in no order: the scanner then reads only the page around each.
  static constexpr Address kInAnyOrder = 0;

  // It reads ahead, but not past `limit`.
  Scanner(const Target& target, const Classes& classes, Address limit)
      : target_(target), classes_(classes), limit_(limit) {}

  // Calls visit(run) in address order. A run's words are valid during the call.
  template <typename Visit>
  void for_each_run(const Cell& cell, Visit visit) {
    for_each_run_in(cell, cell.range(), visit);
  }

  // The same, for the part of the block that lies in a range.
  template <typename Visit>
  void for_each_run_in(const Cell& cell, AddressRange range, Visit visit) {
    if ((cell.state & format::kUnscanned) != 0) return;
    const Address begin = std::max(cell.address, range.begin);
    const Address end = std::min(cell.range().end, range.end);
    if (const ScanRule* rule = rule_of(cell)) {
      // A mark procedure may look at any word.
      if (rule->procedure != 0) return visit_range({begin, end}, false, visit);
      const std::uint64_t step = rule->period_bytes != 0 ? rule->period_bytes : cell.range().size();
      for (Address at = begin - (begin - cell.address) % step; at < end; at += step) {
        for (const AddressRange part : rule->pointers) {
          if (at + part.begin >= end) return;
          visit_range({std::max(begin, at + part.begin), std::min(end, at + part.end)}, true,
                      visit);
        }
      }
      return;
    }
    const Layout* layout = layout_of(cell);
    if (layout == nullptr) {
      return visit_range({begin, end}, (cell.state & format::kPointersOnly) != 0, visit);
    }
    for (const AddressRange part : layout->pointers) {
      if (cell.address + part.begin >= end) return;
      visit_range(
          {std::max(begin, cell.address + part.begin), std::min(end, cell.address + part.end)},
          true, visit);
    }
    visit_range({std::max(begin, cell.address + layout->tail), end}, false, visit);
  }

  // Any word of a block, scanned or not.
  Address word_at(Address slot) { return *words({slot, slot + kWordBytes}); }

  // Null unless the block is an object whose first word is in its zone's table.
  const Class* class_of(const Cell& cell) {
    if ((cell.state & format::kObject) == 0 || !classes_.has_classes(cell.span->zone)) {
      return nullptr;
    }
    const Address word = word_at(cell.address);
    if (word != last_word_ || cell.span->zone != last_zone_) {
      last_class_ = classes_.find(cell.span->zone, word);
      last_word_ = word;
      last_zone_ = cell.span->zone;
    }
    return last_class_;
  }

  const Layout* layout_of(const Cell& cell) {
    if ((cell.state & format::kTypeMask) != format::kObject) return nullptr;
    const Class* known = class_of(cell);
    return known != nullptr && known->layout ? &*known->layout : nullptr;
  }

  const ScanRule* rule_of(const Cell& cell) {
    const bool may_have_one = (cell.state & format::kTypeMask) == format::kPointersOnly &&
                              classes_.has_rules(cell.span->zone);
    return may_have_one ? classes_.rule(cell.span->zone, type_number_of(cell)) : nullptr;
  }

  // The first address that could not be read, and so was taken for 0; or 0.
  Address first_gap() const { return first_gap_; }

 private:
  static constexpr std::uint64_t kWindowBytes = 256 << 10;

  template <typename Visit>
  void visit_range(AddressRange range, bool exact, Visit& visit) {
    while (range.begin < range.end) {
      const AddressRange piece{range.begin, std::min(range.end, range.begin + kWindowBytes)};
      visit(Run{piece.begin, {words(piece), piece.size() / kWordBytes}, exact});
      range.begin = piece.end;
    }
  }

  const std::uint64_t* words(AddressRange range) {
    if (range.begin < window_.begin || range.end > window_.end) move_window(range);
    return window_words_ + (range.begin - window_.begin) / kWordBytes;
  }
  void move_window(AddressRange wanted);
  std::uint16_t type_number_of(const Cell& cell);

  const Target& target_;
  const Classes& classes_;
  Address limit_;
  AddressRange window_;
  const std::uint64_t* window_words_ = nullptr;  // In the target's own mapping, or in `copy_`.
  std::vector<std::uint64_t> copy_;
  const Span* annotated_span_ = nullptr;
  std::vector<std::uint16_t> annotations_;  // Of that span's cells.
  Address first_gap_ = 0;
  Address last_word_ = 0;  // No class has the word 0.
  std::uint32_t last_zone_ = 0;
  const Class* last_class_ = nullptr;
};

}  // namespace inspector::auto_heap
