// Who collects a zone, and when. One thread at a time has the turn to run a Cycle: a thread that is
// allocating, one that asked to wait, or the zone's collector thread, which serves the queue of
// requests and runs the finalizers of the others' collections.
//
// open_cycles.cpp has the steps of an open cycle, and polling.cpp the resource trackers.
#pragma once

#include "auto_zone.h"
#include "libauto/collect/policy.h"
#include "libauto/heap/metadata.h"

namespace libauto {

// The first four have the values of AUTO_ZONE_COLLECT_*.
enum class Request : std::uint8_t {
  kNone,
  kRatio,
  kGenerational,
  kFull,
  kExhaustive,
  kWhateverIsDue,
  kFullInOnePause,
  kWorkOfOpenCycle,
};

class Scheduler {
 public:
  explicit Scheduler(Zone& zone);

  // A thread asks is_due() before it takes more memory, and calls catch_up() if so. That collects,
  // or has the collector thread collect, or waits for the collection under way to get on. Neither
  // may be called in a Busy section.
  bool is_due() const;
  void catch_up();
  // Both of those, for a caller whose roots are not frozen yet.
  void catch_up_if_due();
  // Takes a short step of a cycle that tracks pages, which it begins if none is open. The caller is
  // frozen.
  void take_next_step();
  // Returns when the finalizers have run and the garbage is swept. A finalizer could be waiting for
  // the caller, so it returns false once it has waited `patience` for any one cycle to end.
  bool collect_and_wait(Request request, Nanoseconds patience = kForever);
  // Runs `action` frozen and with the turn, so that no thread is in the middle of a collection.
  void between_collections(FunctionRef<void()> action);
  void enqueue(Request request, bool coalesce);
  // Returns the collection that the heuristics or a resource tracker ask for, or kNone.
  Request poll();
  // Runs on the collector thread, after the requests that are queued.
  void enqueue_callback(auto_zone_callback_t callback, void* context);

  void add_tracker(const char* name, boolean_t (*should_collect)(void*), void* context);
  void remove_tracker(const char* name);
  // Returns once no collection is deciding what is garbage. It does not wait for finalizers, which
  // may need a lock that the caller holds.
  void disable();
  void reenable();
  bool start_thread();
  bool is_collecting() const { return peek(turn_) != nullptr; }
  bool has_turn() const;  // Whether the calling thread runs the present collection.
  // The same, or it is in a finalizer of the backlog. Either way it must not wait for a collection.
  bool is_caller_collecting() const;
  // Whether the program's finalizers or callbacks are keeping a collection from its end.
  bool is_finalizing() const;
  void forget_other_threads_in_child();

  Monitor monitor;

 private:
  struct Job {
    Request request;
    auto_zone_callback_t callback;
    void* context;
  };
  struct Tracker {
    Vector<char> name;
    boolean_t (*should_collect)(void*);
    void* context;
  };

  void serve();
  void finish_handed_over_cycle();
  void finish_cycle();
  bool is_enabled() const;
  bool must_give_up_open_cycle() const;
  bool is_ahead_of_finalizers() const;
  void give_up_on_stalled_finalizer(Nanoseconds patience);
  bool wait_for_backlog(Nanoseconds limit);
  void wait(Nanoseconds timeout);
  bool wait_for_turn_to_end(std::uint64_t turn, Patience& patience);
  bool wait_for_free_turn(Nanoseconds limit);
  bool take_turn();
  void end_turn();
  enum class Outcome { kNotMarked, kNothingToFinalize, kFinalizes };
  Outcome run_cycle(FunctionRef<bool()> mark);
  Outcome run_cycle(Collection collection, bool was_requested);
  void run_due_cycle(Collection collection);
  bool step_open_cycle();
  bool step_open_cycle_for(Nanoseconds limit);
  void work_on_open_cycle(Nanoseconds limit);
  void assist(Nanoseconds deadline);
  void add_job(const Job& job);
  void enqueue_once(Request request);
  void report_finalizer_cycles(const Vector<Address>& blocks);
  Collection choose_collection(Request request);
  bool run_request(Request request, Nanoseconds patience);
  void count_survivors();

  Zone& zone_;
  // All under the monitor.
  const Thread* turn_ = nullptr;
  std::uint64_t turns_ended_ = 0;
  bool is_handed_over_ = false;     // The turn is the collector thread's, but it has not woken yet.
  bool is_finalizing_ = false;      // The present turn has come to running the program's code.
  bool is_between_pauses_ = false;  // The present turn only works on an open cycle.
  // How often threads have given up waiting since the finalizers last caught up. Each time lets the
  // program take more memory before it waits again, and makes that wait longer.
  std::size_t stalls_ = 0;
  bool thread_is_started_ = false;
  const Thread* thread_ = nullptr;
  Vector<Job> queue_;
  Request running_ = Request::kNone;
  Vector<Tracker> trackers_;
  std::size_t generational_in_a_row_ = 0;
  Nanoseconds last_poll_ = 0;
  Nanoseconds turn_start_ = 0;
  Nanoseconds rest_until_ = 0;
  Nanoseconds next_step_ = 0;  // When an allocation next looks after an open cycle.
};

}  // namespace libauto
