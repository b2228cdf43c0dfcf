// Stand-ins for a person at the keyboard, for tests of Ctrl-C that use no clock.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <utility>

#include "debugger/support/progress.h"

namespace inspector {

class InterruptAtStep : public Progress {
 public:
  explicit InterruptAtStep(int step) : steps_left_(step) {}
  bool has_interrupted() const { return steps_left_ < 0; }

 private:
  bool interrupted() override { return steps_left_-- == 0; }

  int steps_left_;
};

// Finds the most work, in any unit, that is done with no check for an interruption.
class WorkBetweenChecks : public Progress {
 public:
  void add(std::uint64_t work) {
    const std::lock_guard lock(mutex_);
    since_check_ += work;
    if (since_check_ <= most_) return;
    most_ = since_check_;
    phase_before_most_ = phase_;
  }

  // Starts afresh, for the next command.
  std::uint64_t take_most() {
    show("the start", 0);
    return std::exchange(most_, 0);
  }
  std::string place() const { return "after " + phase_before_most_; }

 private:
  void show(std::string_view phase, double /*fraction_done*/) override {
    const std::lock_guard lock(mutex_);
    since_check_ = 0;
    phase_ = phase;
  }

  std::mutex mutex_;  // A command's helper threads work too.
  std::uint64_t since_check_ = 0;
  std::uint64_t most_ = 0;
  std::string phase_ = "the start";
  std::string phase_before_most_;
};

}  // namespace inspector
