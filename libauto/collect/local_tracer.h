// Walks one thread's local blocks, to find those that are alive or to make them global. It never
// enters a global block: none points at a local one. In a Busy section.
#pragma once

#include "libauto/collect/scan_batch.h"
#include "libauto/collect/zone.h"
#include "libauto/heap/cards.h"
#include "libauto/os/assertions.h"

namespace libauto {

enum class LocalTrace { kMark, kEscape };

template <LocalTrace kPurpose>
class LocalTracer {
 public:
  explicit LocalTracer(Mutator& mutator)
      : mutator_(mutator),
        finder_(mutator.zone.number),
        owner_(address_of(&mutator.thread)),
        new_life_(kPurpose == LocalTrace::kMark ? format::kLocalTraced
                                                : mutator.zone.global_life()),
        // An escape ignores layouts. Making too many blocks global is safe, and asking for layouts
        // would cost more than it saves.
        has_layouts_(kPurpose == LocalTrace::kMark && mutator.zone.classes.has_layouts()),
        bottom_(mutator.work.begin()),
        top_(bottom_),
        end_(mutator.work.end()) {
    LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  }

  [[gnu::always_inline]] void claim(const Cell& block) {
    const std::uint8_t state = peek(*block.state);
    if constexpr (kPurpose == LocalTrace::kEscape) end_exemption(block.range());
    poke(*block.state, with_life(state, new_life_));
    bytes_ += block.bytes;
    if ((state & format::kUnscanned) != 0) return;
    if (top_ == end_ && !grow()) [[unlikely]]
      return;
    *top_++ = Work::for_block(block, has_layouts_ && may_have_layout(state));
  }

  [[gnu::always_inline]] void scan(Range words) {
    for (Address slot = words.end; slot > words.begin;) {
      slot -= kWordBytes;
      visit(read_word(slot));
    }
  }

  // False if its stack could not grow: then only making all local blocks global is safe.
  [[gnu::always_inline]] bool drain() {
    while (top_ != bottom_) {
      if (top_ - bottom_ >= kFewestInBatch && ScanBatch::accepts(top_[-1])) {
        ScanBatch(finder_.used_range(), bottom_, top_)
            .for_each_candidate([&](Address word) __attribute__((always_inline)) { visit(word); });
        continue;
      }
      const Work work = *--top_;
      const Range block = work.range();
      if (!work.has_layout()) [[likely]] {
        scan(block);
      } else {
        for_each_scanned_range(
            block, mutator_.zone.classes.layout_of(block.begin),
            [&](Range range) __attribute__((always_inline)) { scan(range); });
      }
    }
    return !overflowed_;
  }

  std::size_t bytes() const { return bytes_; }

 private:
  static constexpr std::ptrdiff_t kFewestInBatch = 4;

  [[gnu::always_inline]] void visit(Address word) {
    if (!recent_.covers(word)) {
      const format::PageRecord* page = finder_.page_at(word);
      if (page == nullptr || peek(span_record(page->first_page).owner) != owner_) return;
      recent_ = finder_.span_of(*page);
    }
    const Cell cell = recent_.at(word);
    const Life life = cell.life();
    if (kPurpose == LocalTrace::kMark ? life == format::kLocal : is_local(life)) claim(cell);
  }

  [[gnu::always_inline]] bool grow() {
    const std::size_t count = top_ - bottom_;
    overflowed_ = overflowed_ || !mutator_.work.grow();
    bottom_ = mutator_.work.begin();
    top_ = bottom_ + count;
    end_ = mutator_.work.end();
    return !overflowed_;
  }

  Mutator& mutator_;
  const CellFinder finder_;
  SpanCells recent_;  // One of the thread's own spans, which nobody else can close.
  const Address owner_;
  const Life new_life_;
  const bool has_layouts_;
  bool overflowed_ = false;
  Work* bottom_;
  Work* top_;
  Work* end_;
  std::size_t bytes_ = 0;
};

}  // namespace libauto
