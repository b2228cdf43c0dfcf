#include "libauto/os/waiting.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <ctime>

#include "libauto/os/cgroup.h"

namespace libauto {
namespace {

void futex(const std::uint32_t& word, int operation, std::uint32_t value, const timespec* timeout) {
  const int saved_errno = errno;
  syscall(SYS_futex, &word, operation, value, timeout, nullptr, 0);
  errno = saved_errno;
}

Nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace

Nanoseconds now() { return read_clock(CLOCK_MONOTONIC); }

Nanoseconds Patience::next_sleep() {
  constexpr Nanoseconds kLongestSleep = 100 * kMillisecond;
  if (left_ == kForever) return kForever;
  const Nanoseconds time = now();
  left_ -= std::min({left_, time - last_asked_, 2 * kLongestSleep});
  last_asked_ = time;
  return std::min(left_, kLongestSleep);
}

Nanoseconds processor_time(pthread_t thread) {
  clockid_t clock = 0;
  return pthread_getcpuclockid(thread, &clock) == 0 ? read_clock(clock) : 0;
}

void futex_wait(const std::uint32_t& word, std::uint32_t value, Nanoseconds timeout) {
  const timespec time{static_cast<time_t>(timeout / kSecond), static_cast<long>(timeout % kSecond)};
  futex(word, FUTEX_WAIT_PRIVATE, value, timeout == kForever ? nullptr : &time);
}

void futex_wake_one(const std::uint32_t& word) { futex(word, FUTEX_WAKE_PRIVATE, 1, nullptr); }

void futex_wake_all(const std::uint32_t& word) {
  futex(word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr);
}

unsigned usable_processors() {
  cpu_set_t set;
  const unsigned allowed = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
  const unsigned quota = own_cgroup.processors();
  return quota != 0 ? std::min(allowed, quota) : allowed;
}

}  // namespace libauto
