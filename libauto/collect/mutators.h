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

// The zone that this thread last allocated in. It saves a dependent load on the way to a run, and
// those set the pace of allocation where a processor lets no load pass an earlier store.
struct RecentZone {
  const Zone* zone;
  Run* runs;
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local RecentZone recent_zone;

// Tells the policy what it has done since the last time.
void report_to_policy(Mutator& mutator);
// Makes its local blocks global, and hands over its spans, enlivened blocks and counts.
void retire(Mutator& mutator);
void retire_all(Zone& zone, const WorldStopped& world);
// After retire(), if the phase has changed since.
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
};

}  // namespace libauto
