// Time limits leave out the time for which the whole process was held, as at a breakpoint.
#include <gtest/gtest.h>

#include <chrono>
#include <thread>

#include "libauto/os/waiting.h"

namespace libauto {
namespace {

void sleep_for(Nanoseconds time) { std::this_thread::sleep_for(std::chrono::nanoseconds(time)); }

TEST(Patience, OutlastsOneLongStopButRunsOutWhileWaiting) {
  constexpr Nanoseconds kLimit = 500 * kMillisecond;
  Patience patience(kLimit);
  sleep_for(2 * kLimit);
  const Nanoseconds resumed = now();
  while (const Nanoseconds sleep = patience.next_sleep()) sleep_for(sleep);
  EXPECT_GE(now() - resumed, kLimit / 2);
}

TEST(Patience, MayBeEndlessOrNone) {
  EXPECT_EQ(Patience(kForever).next_sleep(), kForever);
  EXPECT_EQ(Patience(0).next_sleep(), 0U);
}

}  // namespace
}  // namespace libauto
