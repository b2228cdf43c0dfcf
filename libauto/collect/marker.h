// One thread's marking: a stack of marked blocks that it has still to scan.
#pragma once

#include "libauto/collect/work_array.h"
#include "libauto/heap/cell.h"

namespace libauto {

struct Zone;

class Marker {
 public:
  explicit Marker(Zone& zone) : zone_(zone) {}
  Marker(const Marker&) = delete;

  // Call before marking, and whenever the zone's phase may have changed.
  void adopt_phase();

  void mark(Address value);
  // Marks what the aligned words of a range point at, now: the range may change after the pause.
  void scan(Range range);
  void scan(const Cell& block);
  // Queues part of a block, to be scanned when the marker drains its work.
  void scan_later(Range range);

  // Returns false if it stopped after about `most_blocks` with work left.
  bool drain_own_work(std::size_t most_blocks = ~std::size_t{0});
  // False if the pool had none.
  bool take_shared_work();
  void share_all_work();
  void forget_work() { top_ = stack_; }

 private:
  template <bool kConcurrent>
  class Tracer;
  template <typename Action>
  void trace(const Action& action);
  Work* share_older_half(Work* top);

  Zone& zone_;
  bool is_concurrent_ = false;
  Work* top_ = stack_;
  Work stack_[4096];
};

}  // namespace libauto
