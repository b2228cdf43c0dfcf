// How a heap collection's finalizers are getting on, for the threads that wait for them and for the
// inspector. One thread at a time runs those finalizers, and reports here.
#pragma once

#include "libauto/os/waiting.h"
#include "libauto/threads/thread.h"

namespace libauto {

struct Zone;

class FinalizerWatch {
 public:
  explicit FinalizerWatch(Zone& zone) : zone_(zone) {}

  // For the thread that finalizes.
  void begin();
  void expect(std::size_t objects) { poke(expected_, objects); }
  void will_finalize();
  // It has done something else: found a dead object, or run a weak callback.
  void note_step() { poke(steps_, steps_ + 1); }
  void end();

  std::size_t expected() const { return peek(expected_); }
  // The fraction of the expected objects that it has come to.
  double progress() const;

  // For waiting threads, under the scheduler's monitor. Returns how long `thread` has been seen to
  // stay in one call of the program's. Time in which it had no processor does not count, so a busy
  // machine or a debugger makes no stall.
  Nanoseconds measure_stall(const Thread& thread);
  // Whether the object that is being finalized is of the type that stalled last.
  bool is_known_to_stall() const;
  // Names the call in a log line, unless it is known to stall, and flags it for the inspector.
  void report_stall();

 private:
  Address present_object() const;
  const char* present_type() const;

  Zone& zone_;
  std::size_t steps_ = 0;
  std::size_t finalized_ = 0;
  std::size_t expected_ = 0;

  // Under the scheduler's monitor.
  std::size_t steps_at_probe_ = 0;
  Nanoseconds last_probe_ = 0;  // 0 until the present call has been probed.
  Nanoseconds processor_time_at_probe_ = 0;
  Nanoseconds stall_ = 0;
  const char* stalled_type_ = nullptr;
};

}  // namespace libauto
