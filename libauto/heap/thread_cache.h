// The spans that one thread owns in one zone, and its place in each. Only that thread uses it, in a
// Busy section, or else a pause does.
#pragma once

#include "libauto/heap/space.h"

namespace libauto {

// A run of zeroed free cells.
struct Run {
  Address cursor = 0;
  Address limit = 0;
  std::uint8_t* state = nullptr;  // The cursor's.
  std::uint32_t cell_bytes = 0;
  PageNumber span = 0;

  bool empty() const { return cursor == limit; }
  // The cell becomes a block when the caller writes its state.
  Cell take() {
    const Cell cell{cursor, cell_bytes, state, span};
    cursor += cell_bytes;
    ++state;
    return cell;
  }
};

class ThreadCache {
 public:
  ThreadCache(Space& space, const Thread& owner, bool one_cell_at_a_time)
      : space_(space), owner_(owner), one_cell_at_a_time_(one_cell_at_a_time) {}

  // If so, a used-up span stays until a local collection or a pause. Only while it owns no span.
  void set_keeps_local_blocks(bool keeps) { keeps_local_blocks_ = keeps; }
  // What refill() has counted and is not allocated yet, roughly.
  std::size_t bytes_left_in_runs() const {
    std::size_t bytes = 0;
    for (const Run& run : runs_) bytes += run.limit - run.cursor;
    return bytes;
  }

  Run& run(unsigned bin) { return runs_[bin]; }
  // Moves to the next run in the bin's present span, if there is one.
  bool advance(unsigned bin);
  // Moves to another span. Returns how many bytes are free in it, or 0 if memory has run out.
  std::size_t refill(unsigned bin);

  // The spans that may hold local blocks.
  template <typename Visit>
  void for_each_used_span(const Visit& visit) const {
    for (PageNumber span = used_; span != 0; span = span_record(span).next_owned) visit(span);
  }

  struct Swept {
    std::size_t used_cells;
    bool has_local_blocks;
  };
  // After a local collection. `sweep` is called for each used span; those with room are kept for
  // the next allocations, and those that were kept last time and never needed are given back.
  void recycle(FunctionRef<Swept(PageNumber)> sweep);
  // `globalize` is first called for each span that may hold local blocks.
  void give_all_back(FunctionRef<void(PageNumber)> globalize);

 private:
  void begin_run(unsigned bin, std::size_t index, bool is_zeroed);
  void give_back_spares();

  Run runs_[kBinCount];
  Space& space_;
  const Thread& owner_;
  bool keeps_local_blocks_ = false;
  bool one_cell_at_a_time_;
  PageNumber used_ = 0;                 // Linked by next_owned.
  PageNumber partial_[kBinCount] = {};  // Also in used_; linked by next_available.
  PageNumber spare_[kBinCount] = {};    // With no local block; linked by next_available.
};

}  // namespace libauto
