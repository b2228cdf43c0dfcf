// The spans that one thread owns in one zone, and where it allocates next in each. They are used
// only by that thread in a Busy section, or by a pause.
#pragma once

#include <cstring>

#include "libauto/heap/space.h"
#include "libauto/os/assertions.h"

namespace libauto {

// Cells up to this size are zeroed one by one as they are taken, which hides their cache misses
// behind the program's own work. Larger ones are zeroed a run at a time.
inline constexpr std::size_t kLargestLateZeroedBytes = 2 * format::kGranuleBytes;

// A run is a row of free cells in one span, through which a thread allocates by moving a cursor.
struct Run {
  Address cursor = 0;
  Address limit = 0;
  std::uint8_t* state = nullptr;  // The state of the cell at the cursor.
  std::uint32_t cell_bytes = 0;
  std::uint16_t common_type = 0;  // A copy of its span's common type.
  Life birth = format::kFree;

  bool empty() const { return cursor == limit; }
  // Zeroes the cell at the cursor, and moves past it. The cell becomes a block when the caller
  // writes its state. Only its two ends need zeroing here: see kLargestLateZeroedBytes.
  void step() {
    const Address begin = cursor;
    const Address end = begin + cell_bytes;
    cursor = end;
    ++state;
    std::memset(pointer_to(begin), 0, format::kGranuleBytes);
    std::memset(pointer_to(end - format::kGranuleBytes), 0, format::kGranuleBytes);
  }
};

class ThreadCache {
 public:
  ThreadCache(Space& space, const Thread& owner, bool one_cell_at_a_time)
      : space_(space), owner_(owner), one_cell_at_a_time_(one_cell_at_a_time) {}

  // The life that new blocks get. If they are local, the thread keeps each span that it has filled
  // until a local collection or a pause.
  Life birth() const { return birth_; }
  // Only while it owns no span.
  void set_birth(Life birth) {
    LIBAUTO_ASSERT(used_ == 0);
    birth_ = birth;
  }
  // Roughly how many of the bytes that refill() has reported are not allocated yet.
  std::size_t bytes_left_in_runs() const {
    std::size_t bytes = 0;
    for (unsigned bin = 0; bin < kBinCount; ++bin) bytes += run_ends_[bin] - runs_[bin].cursor;
    return bytes;
  }

  Run& run(unsigned bin) { return runs_[bin]; }
  Cell take(unsigned bin) {
    LIBAUTO_ASSERT(may_use_state_of(owner_) && !runs_[bin].empty());
    Run& run = runs_[bin];
    const Cell cell{run.cursor, run.cell_bytes, run.state, spans_[bin]};
    run.step();
    return cell;
  }
  // Moves to the next run in the bin's present span, if there is one.
  bool advance(unsigned bin);
  // Moves to another span. Returns how many bytes are free in it, or 0 if memory has run out.
  // An empty span takes `likely_type` as its common type.
  std::size_t refill(unsigned bin, std::uint16_t likely_type);

  // The spans that may hold local blocks.
  template <typename Visit>
  void for_each_used_span(const Visit& visit) const {
    for (PageNumber span = used_; span != 0; span = span_record(span).next_owned) visit(span);
  }

  struct Swept {
    std::size_t used_cells;
    bool has_local_blocks;
  };
  // Call this after a local trace. It calls `sweep` for each used span, and keeps those that then
  // have room for the next allocations. Spans that it kept last time, and that were never needed,
  // go back.
  void recycle(FunctionRef<Swept(PageNumber)> sweep);
  // `globalize` is first called for each span that may hold local blocks.
  void give_all_back(FunctionRef<void(PageNumber)> globalize);

  // A small object may own megabytes of malloc memory, so the policy must hear of objects far more
  // often than once a span. A run of objects is therefore let out at most this many cells at a
  // time.
  std::size_t objects_at_a_time = 1;
  std::size_t granted_objects = 0;  // The cells let out since the owner last cleared this.

 private:
  void begin_run(unsigned bin, std::size_t index, bool is_zeroed);
  void let_out_run(unsigned bin);
  void give_back_spares();
  void forget_runs();
  bool keeps_local_blocks() const { return birth_ == format::kLocal; }

  Run runs_[kBinCount];
  PageNumber spans_[kBinCount] = {};  // The span that each run is in.
  Address run_ends_[kBinCount] = {};  // Only in a run of objects may this be past its limit.
  Space& space_;
  const Thread& owner_;
  Life birth_ = format::kYoung;
  bool one_cell_at_a_time_;
  PageNumber used_ = 0;                 // Linked by next_owned.
  PageNumber partial_[kBinCount] = {};  // Also in used_; linked by next_available.
  PageNumber spare_[kBinCount] = {};    // With no local block; linked by next_available.
};

}  // namespace libauto
