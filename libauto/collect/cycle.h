// One heap collection, as steps. Only the thread that holds the scheduler's turn may take them.
//
//  1. Finish the last sweep, so that every cell in use is a block.
//  2. Pause. Make all local blocks global. A full collection swaps what "marked" means; a
//     generational one scans the dirty cards. Mark the roots.
//  3. A concurrent collection resumes here and marks while barriers enliven what they store, or the
//     kernel tracks written pages. It then pauses again, takes the enlivened blocks or the written
//     pages, and marks the roots anew, since nothing tracks writes to stacks.
//  4. Finish marking, follow associations, clear weak slots, keep what ordered or deferred
//     finalizers need. Raise the epoch: what is unmarked is now garbage. Resume.
//  5. Run weak callbacks and finalizers. Nothing is swept meanwhile, so all garbage is readable.
//     If a finalizer does not return, the cycle ends without it: see backlog.h.
//  6. Drop what the tables say about the garbage, and let it be swept.
//
// Only this class writes the zone's phase, which changes as follows:
//
//   kIdle -> kPaused -> kFinalizing -> kIdle
//             |   ^
//             v   |
//            kMarking -> kIdle, if the world cannot be stopped again, or in a forked child
//
// All changes but those to kIdle are made in a pause, so no Busy section sees marking begin.
//
// A cycle usually takes one turn. But an observer's calls belong on the program's own threads, and
// the program may not want a thread of ours at all. So a cycle that tracks pages can also be left
// *open* between turns, for any thread to take its next step.
//
// cycle.cpp has the pauses and the phases, card_scan.cpp the dirty cards, reachability.cpp step 4's
// search, and cycle_end.cpp step 5.
#pragma once

#include "libauto/collect/marker.h"
#include "libauto/collect/page_tracking.h"
#include "libauto/collect/statistics.h"
#include "libauto/references/weak_table.h"
#include "libauto/threads/world.h"

namespace libauto {

enum class SharedRoots;
enum class Stacks : std::uint8_t;

class Cycle {
 public:
  explicit Cycle(Zone& zone) : zone_(zone), marker_(zone), pages_(zone, marker_) {}

  // Steps 1 to 4. False if the world could not be stopped: then nothing is garbage. It gives up an
  // open cycle, which would keep what has died since that began.
  bool mark(Collection collection, bool was_requested);
  // The same as far as the end of one pause, which begins a concurrent collection or goes on with
  // the open one. True if marking has ended.
  bool take_next_pause();
  // Whether steps are left. After the last pause, the pages have still to be released.
  bool is_open() const { return pages_.is_on(); }
  bool is_outrun_by_writes() const { return pages_.is_outrun(); }
  // Whether the next step is work(), and not a pause.
  bool has_work() const { return zone_is_marking() ? !is_ready_to_end_ : is_open(); }
  // Works while the program runs, until the time is up or there is no more.
  void work(Nanoseconds limit);
  // Ends an open cycle with nothing freed.
  void give_up();
  bool may_use_threads() const { return helpers_ > 0; }

  // Whether step 5 has anything to do.
  bool runs_program_code() const { return runs_program_code_; }
  // Steps 5 and 6. False if another thread has ended the cycle meanwhile, with the next function.
  bool finish();
  // For a thread without the turn, while step 5 is stalled: see backlog.h. It takes step 6, and the
  // caller must then end the turn. False if step 5 is not at a point where that can be done.
  bool end_without_finalizers();
  // Whether exit stopped step 5 half way. That garbage must stay, so no other cycle can follow.
  bool was_cut_short() const { return peek(was_cut_short_); }
  // For the thread that exits: waits until no finalizer is running. False if `patience` ran out.
  bool wait_for_finalizer(Patience& patience) const;
  // The blocks that step 4 found to reach themselves by way of their ordered finalizers.
  Vector<Address> take_finalizer_cycles() { return std::exchange(finalizer_cycles_, {}); }

  // The parts of mark(). After begin(), a concurrent collection needs end_concurrent_marking().
  bool begin(Collection collection, bool was_requested);
  // Scans about this many blocks. Returns whether the work ran out.
  bool mark_some(std::size_t blocks);
  bool end_concurrent_marking();

  // Call this in a forked child, if another thread of the parent was in the middle of a cycle.
  void abandon_in_child();
  // And this, if another thread may have been running finalizers.
  void forget_finalizers_in_child();
  // In a forked child, whichever thread had the turn.
  void forget_pages_in_child() { pages_.forget_in_child(); }

  const CycleReport& report() const { return report_; }
  Marker& marker() { return marker_; }

 private:
  void set_phase(format::Phase phase);
  void set_phase_to_resume_in(format::Phase phase, const WorldStopped& world);
  bool pause(FunctionRef<void(const WorldStopped&)> action);
  bool zone_is_marking() const;
  bool observe_and_retry(bool was_requested, FunctionRef<bool()> attempt);
  bool try_to_end_marking();
  bool work_once(bool is_timed);
  void resume_marking(const WorldStopped& world);
  bool check_stacks(const WorldStopped& world);
  void tell_of_paused_threads(const WorldStopped& world, bool are_paused) const;
  void begin_in_pause(const WorldStopped& world);
  // False if a thread's stack cannot be found. The pause must then end at once.
  bool mark_roots(const WorldStopped& world, SharedRoots which, bool has_earlier_marks);
  enum class Cards { kClean, kScanAndClean };
  void clean_cards(Cards action);
  bool has_unbarriered_block(Range card) const;
  void scan_dirty_card(Range card);
  void drain();
  void follow_associations();
  void keep_for_ordered_finalizer(const format::FinalizerEntry& finalizer);
  void keep_for_finalizers();
  void make_due(const Vector<format::FinalizerEntry>& finalizers);
  std::size_t clear_weak_slots(bool long_ones);
  void check(const WorldStopped& world);
  void end_marking(const WorldStopped& world);
  bool finalize();
  void release_garbage();
  enum class Watch : std::uint8_t { kNothing, kMarking, kFinalizers };
  void set_watch(Watch watch);
  void abandon_marking();
  bool is_unmarked(Address address) const;
  Entries entries_to_judge() const;

  Zone& zone_;
  CycleReport report_;
  bool was_requested_ = false;
  bool runs_program_code_ = false;
  Watch watch_ = Watch::kNothing;
  bool is_ready_to_end_ = false;  // Concurrent marking has run out of work since the last pause.
  bool has_rescanned_enough_ = false;
  int resumptions_ = 0;
  bool was_cut_short_ = false;
  std::uint32_t calls_finalizers_ = 0;  // 1 during step 5; a futex.
  Stacks stacks_{};                     // As the last pause found them.
  bool checks_stacks_later_ = false;
  bool is_last_try_ = true;
  unsigned helpers_ = 0;
  Nanoseconds pause_start_ = 0;
  std::size_t root_bytes_ = 0;  // What the last pause scanned, or the equivalent in other work.
  Vector<Address> finalizer_cycles_;
  WeakCallbacks weak_callbacks_;
  // The watches on what step 4 has found dead, and those of them whose blocks it has kept after
  // all.
  std::uint32_t dead_watches_ = 0;
  std::uint32_t kept_watches_ = 0;
  Marker marker_;
  PageTracking pages_;
};

}  // namespace libauto
