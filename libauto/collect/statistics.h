// The figures behind auto_zone_statistics, and the log lines that report collections.
#pragma once

#include "auto_zone.h"
#include "libauto/collect/policy.h"
#include "libauto/heap/space.h"

namespace libauto {

struct CycleReport {
  Collection collection = Collection::kNone;
  Nanoseconds start = 0;
  Nanoseconds marking = 0;
  Nanoseconds last_pause = 0;  // Of a concurrent collection.
  Nanoseconds longest_pause = 0;
  Nanoseconds finalizing = 0;
  std::size_t marked_bytes = 0;
  std::size_t dirty_cards = 0;
  std::size_t cleared_weak_slots = 0;
};

class Statistics {
 public:
  explicit Statistics(Zone& zone) : zone_(zone) {}

  void record(const CycleReport& report);
  // Finishes the last collection's sweep, if it may, and records what that freed.
  SweepTotals record_sweep();
  void record_local(std::size_t freed_blocks, std::size_t freed_bytes);
  auto_statistics_t read();

 private:
  Zone& zone_;
  // Under the space's monitor.
  auto_statistics_t figures_{};
  bool sweep_is_recorded_ = true;
  std::size_t logged_peak_bytes_ = 0;
};

}  // namespace libauto
