// The blocks that any marker may take and scan: those that other markers have handed over, and
// those that barriers have enlivened.
//
// One marker leads a drain, and other threads may join it. It ends when the pool is empty and no
// marker is at work. Work that does not fit is dropped and `overflowed` is set: its blocks are
// marked, so scanning all marked blocks again finds it.
#pragma once

#include <span>

#include "libauto/collect/work_array.h"
#include "libauto/format/published_heap.h"
#include "libauto/threads/monitor.h"

namespace libauto {

class Marker;

class MarkPool {
 public:
  explicit MarkPool(format::ZoneRecord& zone) : monitor(zone.name, "marking"), zone_(zone) {}

  void put(std::span<const Work> work);
  // Returns how many it moved.
  std::size_t take(std::span<Work> into);
  // Whether a marker is waiting for work.
  bool is_hungry() const { return peek(hungry_); }

  // Returns when all work is done, the leader's own included. Invites this many helpers.
  void drain(Marker& leader, unsigned helpers);
  // For a helper thread. Returns when the present drain, if there is one, has ended.
  void help();
  // For a thread of the program that would otherwise wait for concurrent marking. It marks until
  // `deadline`, or until it finds nothing to do.
  void assist(Marker& marker, Nanoseconds deadline);

  // Forgets all work, and starts counting from nothing.
  void reset();
  // In a forked child, where the markers are gone.
  void forget_markers();

  Monitor monitor;
  std::size_t marked_bytes = 0;     // Atomic.
  std::size_t unscanned_bytes = 0;  // Atomic; part of marked_bytes.
  bool overflowed = false;
  WorkArray shared;

 private:
  enum class Turn { kWork, kWait, kLeave };
  Turn next_turn(Marker& marker, bool was_working, bool is_leader);
  void take_turns(Marker& marker, bool is_leader);
  void announce();

  format::ZoneRecord& zone_;
  std::size_t count_ = 0;
  bool is_draining_ = false;
  bool hungry_ = false;
  unsigned working_ = 0;
  std::uint32_t changes_ = 0;
  std::uint32_t sleepers_ = 0;
};

// A thread's enlivened blocks, on their way to the pool.
class EnlivenQueue {
 public:
  void push(Work work, MarkPool& pool) {
    work_[count_++] = work;
    if (count_ == std::size(work_)) flush(pool);
  }
  void flush(MarkPool& pool) {
    if (count_ != 0) pool.put({work_, count_});
    count_ = 0;
  }

 private:
  Work work_[128];
  std::size_t count_ = 0;
};

}  // namespace libauto
