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
// Both return kForever if they are given kForever.
Nanoseconds deadline_after(Nanoseconds time);
Nanoseconds time_until(Nanoseconds deadline);
// How long a thread of this process has run on a processor.
Nanoseconds processor_time(pthread_t thread);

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

unsigned usable_processors();

}  // namespace libauto
