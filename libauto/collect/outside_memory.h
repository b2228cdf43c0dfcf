// The memory that a zone's objects own outside the heap, and that only their finalizers release.
//
// The program may report it. What it does not report we estimate, in two ways. The process's
// resident size is cheap to read and shows growth at once, but it does not fall when memory is
// freed, and does not rise while malloc uses that memory again. Malloc's own totals are exact, but
// slow to get. So we ask for those only around a collection that this memory has caused, and learn
// from them how much an object owns. Between such collections we count objects.
//
// Threads update these figures without a lock. A race makes a collection a little early or late.
#pragma once

#include <cstdint>

#include "libauto/os/memory.h"

namespace libauto {

class OutsideMemory {
 public:
  // A negative number releases bytes.
  void report(std::int64_t bytes, bool is_from_finalizer);
  // New objects, or blocks that were given a finalizer.
  void report_owners(std::size_t count) {
    add(new_owners_, count);
    add(total_owners_, count);
  }
  std::size_t total_owners() const { return peek(total_owners_); }
  // How many objects a thread may make before it must report them.
  std::size_t most_objects_unreported() const;
  // `process_bytes` is the anonymous memory of the whole process.
  void note_resident(std::size_t process_bytes);

  // How much it has grown since the last full collection, where 1 is enough for another. It may
  // grow by the heap's `headroom` and half of its own live size, but by no more than `room`.
  double growth(std::size_t headroom, std::size_t room) const;
  std::size_t grown_bytes() const;

  // The steps of a collection. The first and the last ask malloc, so they must not run in a pause.
  void will_cause_collection();
  void marking_ended(bool was_full);
  void finalizers_have_run(std::size_t headroom);
  // Counts growth from now, as if all that there is were alive.
  void start_afresh();

 private:
  std::size_t reported_growth() const;
  std::size_t estimated_growth() const;
  void measure();

  std::int64_t reported_bytes_ = 0;
  std::int64_t reported_live_bytes_ = 0;
  bool last_was_full_ = false;

  // The process's anonymous memory less the heaps of all zones: as last seen, and when we began to
  // count growth.
  std::int64_t resident_bytes_ = 0;
  std::int64_t resident_baseline_ = 0;
  std::size_t new_owners_ = 0;
  std::size_t total_owners_ = 0;
  std::size_t bytes_per_owner_ = 0;
  std::size_t malloc_baseline_ = 0;
  std::size_t live_bytes_ = 0;
  bool has_caused_collection_ = false;
  bool awaits_finalizers_ = false;
};

}  // namespace libauto
