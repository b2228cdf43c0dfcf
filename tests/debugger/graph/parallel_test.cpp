// Work that is shared between threads ends on all of them when it ends on one.
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>
#include <thread>

#include "debugger/support/error.h"
#include "debugger/support/parallel.h"

namespace inspector {
namespace {

TEST(SideBySide, AFailureOnEitherSideOrAnInterruptionEndsBoth) {
  Progress quiet;
  const auto endless = [](Progress& progress) {
    for (;; std::this_thread::yield()) progress.step("going on", 0);
  };
  EXPECT_THROW(run_side_by_side(2, quiet, endless, [] { throw std::range_error("here"); }),
               std::range_error);
  EXPECT_THROW(run_side_by_side(
                   2, quiet, [](Progress&) { throw std::range_error("aside"); }, [] {}),
               std::range_error);
  struct : Progress {
    std::string phase;
    bool interrupted() override { return phase == "going on"; }
    void show(std::string_view shown, double) override { phase = shown; }
  } impatient;
  EXPECT_THROW(run_side_by_side(2, impatient, endless, [] {}), Interrupted);
}

}  // namespace
}  // namespace inspector
