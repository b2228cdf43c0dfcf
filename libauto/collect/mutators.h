// Threads joining and leaving zones.
#pragma once

#include "libauto/collect/zone.h"
#include "libauto/threads/world.h"

namespace libauto {

// Registers the calling thread. With `complain`, logs that the program should have.
Mutator& join_zone(Zone& zone, bool complain);
// The thread is the caller.
void leave_zone(Zone& zone, Thread& thread);
void leave_all_zones(Thread& thread);
void forget_mutator_in_child(Zone& zone, Thread& thread);

inline Mutator* find_mutator(const Zone& zone) { return this_thread->mutators[zone.number]; }
inline Mutator& mutator_for(Zone& zone, bool complain = false) {
  Mutator* mutator = find_mutator(zone);
  return mutator != nullptr ? *mutator : join_zone(zone, complain);
}

// The zone in which this thread last allocated, and its runs there. This saves the fast path one
// dependent load. Such loads limit the speed of allocation on a processor that does not let a load
// overtake an earlier store.
struct RecentZone {
  const Zone* zone;
  Run* runs;
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local RecentZone recent_zone;

// Tells the policy how many bytes the thread has made global since its last report, how many cards
// it has dirtied, and how many objects it has made.
void report_to_policy(Mutator& mutator);
// Makes the thread's local blocks global, and gives its spans, enlivened blocks and counts to the
// zone. The thread then holds nothing that a collection needs.
void retire(Mutator& mutator);
void retire_all(Zone& zone, const WorldStopped& world);
// From now on the caller's zone has only global blocks.
void end_local_blocks(Mutator& caller);
// Sets the life of the thread's new blocks from the zone's phase. The thread must own no span.
void choose_birth(Mutator& mutator);

// A scope in which the collector calls the program: the thread is registered, and its stack is
// scanned as it stands. The collector's own thread leaves all zones afterwards, so that what the
// program left on its stack holds nothing.
class ProgramCode {
 public:
  explicit ProgramCode(Zone& zone);
  ~ProgramCode();

 private:
  Thawed thawed_;
  unsigned outer_depth_;
};

}  // namespace libauto
