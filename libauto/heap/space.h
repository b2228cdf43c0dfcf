// A zone's spans: handing them to threads, taking them back, and sweeping them.
//
// A span is in one of three places: with the thread that owns it, listed as available, or neither
// (full, or unswept). Cells are allocated only from swept spans, and all spans are swept before the
// next marking begins, so a stale word can never revive a dead cell.
#pragma once

#include "libauto/heap/arena.h"
#include "libauto/heap/quarantine.h"
#include "libauto/heap/size_classes.h"

namespace libauto {

struct SweepTotals {
  std::size_t freed_blocks = 0;
  std::size_t freed_bytes = 0;
  std::size_t kept_bytes = 0;
};

struct Census {
  std::size_t blocks = 0;
  std::size_t bytes = 0;
};

class Space {
 public:
  explicit Space(format::ZoneRecord& zone) : monitor(zone.name, "spans"), zone_(zone) {}

  bool is_marking() const { return peek(zone_.phase) == format::Phase::kMarking; }
  // While a zone without barriers marks, a freed cell is not used again until the sweep. A program
  // that got the same address back might not store it anew, and the marker would miss the new
  // block.
  bool holds_freed_cells() const { return is_marking() && exempts_all_cards; }

  // A swept span with free cells, now the caller's.
  PageRun take_span(unsigned bin, const Thread& owner);
  // Pass `is_full` if the owner has used every cell that it found free. That saves counting them.
  void give_back(PageNumber span, bool is_full = false);
  // A span for one block. The caller holds the monitor until it has given the block its state.
  PageRun open_large_span(std::size_t bytes, bool is_object);
  void free(const Cell& block, format::Ending ending);
  // The last step of that: the cell's span may use it again.
  void make_free(const Cell& block);
  // Call this before a sweep frees the span's cells that have these lives. It poisons them if the
  // zone does that. With a quarantine it moves them there, and returns how many the sweep will
  // miss.
  std::size_t prepare_to_free(PageNumber span, Life first, Life second, format::Ending ending);
  // Call this after such a sweep.
  void release_from_quarantine();
  bool has_quarantine() const { return quarantine_.is_on(); }

  // Changes some bits of a global block's state.
  void change_state(const Cell& block, std::uint8_t clear, std::uint8_t set);

  // In the pause that ends marking, once all spans are back. Unmarked cells are now dead, but stay
  // as they are until allow_sweeping().
  void condemn_unmarked(format::Ending collection);
  format::Ending last_collection() const { return last_collection_; }
  // The caller holds the monitor, and has made the phase kIdle under it.
  void allow_sweeping();
  // Does nothing while sweeping is not allowed. The totals are those since condemn_unmarked().
  SweepTotals finish_sweeping();
  // Sweeps one span ahead of its turn, if sweeping is allowed.
  void sweep_early(PageNumber span);
  Census take_census();

  bool may_hold_dead_cells(PageNumber span) const {
    const SpanRecord& record = span_record(span);
    // Pairs with the publish in sweep(), as is_dead() does.
    return load(record.swept_epoch) != zone_.epoch &&
           (sweeps_untouched_ || has_flag(record, kTouched));
  }
  bool has_object_spans() const { return peek(has_object_spans_); }
  std::size_t peak_span_bytes() const { return peek(peak_span_bytes_); }

  Monitor monitor;
  bool exempts_all_cards = false;  // For a zone whose stores need no barrier.
  bool poisons = false;
  bool guards_large_blocks = false;

 private:
  PageRun open_span(unsigned bin, std::size_t page_count);
  void close_span(PageNumber span);
  void place(PageNumber span, std::size_t used_cells);
  void list(PageNumber span);
  void sweep(PageNumber span);
  void sweep_until(FunctionRef<bool()> done);
  bool may_close_spans() const;

  format::ZoneRecord& zone_;
  PageNumber available_[kBinCount] = {};
  // A list of the spans of large blocks that were freed while no span could close.
  PageNumber emptied_large_ = 0;
  PageNumber sweep_cursor_ = 0;  // 0 when there is nothing that may be swept.
  bool sweeps_untouched_ = false;
  bool has_object_spans_ = false;
  std::size_t peak_span_bytes_ = 0;
  SweepTotals totals_;
  format::Ending last_collection_{};
  Quarantine quarantine_{zone_};
};

}  // namespace libauto
