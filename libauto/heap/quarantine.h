// Freed cells that may not be used again yet, oldest first. They are poisoned, so that a dangling
// pointer fails soon, and an inspector can still tell what they were. Under the spans' monitor.
#pragma once

#include "libauto/format/published_heap.h"
#include "libauto/heap/cell.h"

namespace libauto {

class Quarantine {
 public:
  explicit Quarantine(format::ZoneRecord& zone) : zone_(zone) {}

  // This changes only while the zone is being made, so it needs no monitor.
  bool is_on() const { return zone_.quarantine_bytes != 0; }
  void add(const Cell& block, format::Ending ending);
  // Takes out the oldest cell if enough bytes have followed it. The caller must make it free.
  Cell take_overdue();

  std::size_t cell_count() const { return count_; }
  std::size_t bytes() const { return bytes_; }

 private:
  format::QuarantineEntry& entry(std::size_t age_order) const;
  void grow();

  format::ZoneRecord& zone_;  // Its table is a ring.
  std::size_t oldest_ = 0;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace libauto
