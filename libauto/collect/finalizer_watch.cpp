#include "libauto/collect/finalizer_watch.h"

#include <algorithm>

#include "libauto/collect/zone.h"
#include "libauto/os/log.h"
#include "libauto/references/types.h"
#include "libauto/threads/obstacles.h"

namespace libauto {
namespace {

constexpr Nanoseconds kShortestProbeInterval = kMillisecond / 2;
// A longer gap between probes means that nobody was waiting, or that the whole process was held.
constexpr Nanoseconds kLongestProbeInterval = 20 * kMillisecond;

constexpr char kNoObject[] = "";

}  // namespace

void FinalizerWatch::begin() {
  poke(zone_.finalizing_thread, address_of(this_thread));
  note_step();
}

void FinalizerWatch::will_finalize() {
  poke(zone_.finalizer_is_stalled, 0);
  poke(finalized_, finalized_ + 1);
  note_step();
}

void FinalizerWatch::end() {
  will_finalize();
  poke(zone_.finalizing_thread, 0);
  poke(finalized_, 0);
  poke(expected_, 0);
}

double FinalizerWatch::progress() const {
  const std::size_t expected = peek(expected_);
  if (expected == 0) return 0;
  return static_cast<double>(std::min(peek(finalized_), expected)) / static_cast<double>(expected);
}

Nanoseconds FinalizerWatch::measure_stall(const Thread& thread) {
  const std::size_t steps = peek(steps_);
  const bool is_in_program = peek(thread.program_code_depth) != 0 &&
                             peek(thread.activity) == format::kIdle &&
                             peek(thread.stop_state) == format::kRunning;
  if (std::exchange(steps_at_probe_, steps) != steps) return stall_ = last_probe_ = 0;
  const Nanoseconds time = now();
  if (!is_in_program || time - last_probe_ < kShortestProbeInterval) return stall_;
  const Nanoseconds used = processor_time(thread.pthread);
  if (last_probe_ != 0) {
    stall_ += std::min(is_runnable(thread) ? used - processor_time_at_probe_ : time - last_probe_,
                       kLongestProbeInterval);
  }
  last_probe_ = time;
  processor_time_at_probe_ = used;
  return stall_;
}

Address FinalizerWatch::present_object() const {
  const Thread* thread = pointer_to<Thread>(peek(zone_.finalizing_thread));
  return thread != nullptr ? peek(thread->finalizing_block) : 0;
}

// The call may return, and its object be freed, at any moment. So we read only the collector's own
// tables, and do not ask the program for a name.
const char* FinalizerWatch::present_type() const {
  const Cell object = find_block(zone_, present_object());
  if (!object) return kNoObject;
  const char* name = name_of_type(object);
  return name != nullptr ? name : "object";
}

bool FinalizerWatch::is_known_to_stall() const {
  return stalled_type_ != nullptr && present_type() == stalled_type_;
}

void FinalizerWatch::report_stall() {
  poke(zone_.finalizer_is_stalled, 1);
  const char* type = present_type();
  if (std::exchange(stalled_type_, type) == type) return;
  constexpr char kAdvice[] =
      "has not returned, and no other finalizer can run until it does. Is it waiting for a lock "
      "that "
      "an allocating thread holds?";
  if (type == kNoObject)
    return log_line("%s: a callback on the collector thread %s", zone_.name, kAdvice);
  log_line("%s: the destructor or finalizer of %.200s %#lx %s", zone_.name, type, present_object(),
           kAdvice);
}

}  // namespace libauto
