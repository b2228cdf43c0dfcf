// The clock and futexes. All of it is safe in a signal handler, and leaves errno alone.
#pragma once

#include <pthread.h>

#include <cstdint>

#include "libauto/os/x86_64/processor.h"

namespace libauto {

using Nanoseconds = std::uint64_t;
inline constexpr Nanoseconds kMicrosecond = 1000;
inline constexpr Nanoseconds kMillisecond = 1000 * kMicrosecond;
inline constexpr Nanoseconds kSecond = 1000 * kMillisecond;
inline constexpr Nanoseconds kForever = ~Nanoseconds{0};

Nanoseconds now();
// How long a thread of this process has run on a processor.
Nanoseconds processor_time(pthread_t thread);

// A limit on how long to wait for other threads. The clock runs on while a debugger or SIGSTOP
// holds the whole process, but those threads cannot. So the wait is cut into short sleeps, and one
// that took far too long counts for little.
class Patience {
 public:
  explicit Patience(Nanoseconds limit) : left_(limit), last_asked_(limit != kForever ? now() : 0) {}

  // How long to sleep before asking again: 0 once the limit is used up, kForever if there is none.
  Nanoseconds next_sleep();

 private:
  Nanoseconds left_;
  Nanoseconds last_asked_;
};

// Sleeps while `word` holds `value`. May return early.
void futex_wait(const std::uint32_t& word, std::uint32_t value, Nanoseconds timeout = kForever);
void futex_wake_one(const std::uint32_t& word);
void futex_wake_all(const std::uint32_t& word);

// Spins for about as long as a sleep and a wake would cost. Returns whether `done` came true.
template <typename Condition>
bool spin_until(const Condition& done) {
  for (int turn = 0; turn < 400; ++turn) {
    if (done()) return true;
    relax_while_spinning();
  }
  return done();
}

// Those that the thread may run on, or fewer if its control group has a quota.
unsigned usable_processors();

}  // namespace libauto
