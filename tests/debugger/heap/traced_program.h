// A child process whose threads a test runs, single-steps and stops at will. While it is stopped it
// is a Target, and it stays the same Target from stop to stop so that its symbols are read once.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "debugger/target/local_process.h"

namespace inspector {

class TracedProgram : public Target {
 public:
  // Prepares a program from this test's own folder. It does not run until one of the calls below.
  explicit TracedProgram(std::vector<std::string> words);
  ~TracedProgram() override;

  // Each of these ends with every thread stopped, and throws if the program dies.
  // Until a thread raises SIGUSR1, which it does not receive.
  void run_to_marker();
  void run_for(unsigned microseconds);
  // Single-steps all threads. Returns true at a marker. Returns false as soon as `wants_stop`
  // returns true for the instruction that some thread has come to.
  bool step_until(const std::function<bool(Address instruction)>& wants_stop);

  // What the program has put in a global with hide().
  Address hidden_address(std::string_view global) const;

  std::string description() const override { return "the traced program"; }
  std::size_t read(Address address, std::span<std::byte> into) const override {
    return process_->read(address, into);
  }
  const std::vector<Region>& regions() const override { return process_->regions(); }
  const std::vector<Module>& modules() const override { return modules_; }
  const std::vector<Thread>& threads() const override { return threads_; }

 private:
  struct Tracee {
    bool is_running = true;
    int pending_signal = 0;
  };

  // The thread that stopped, or 0 if one ended or, with WNOHANG, if nothing has happened.
  pid_t wait_for_event(int options = 0);
  void resume(pid_t id, bool step);
  void resume_all(bool step);
  void stop_all();

  pid_t pid_ = 0;
  std::map<pid_t, Tracee> tracees_;
  bool has_marker_ = false;
  std::unique_ptr<LocalProcess> process_;
  std::vector<Module> modules_;
  std::vector<Thread> threads_;
};

// A Session takes ownership of its target, so we give it this wrapper. Only one thread may read it.
class BorrowedTarget : public Target {
 public:
  explicit BorrowedTarget(const Target& lent) : lent_(lent) {}

  std::string description() const override { return lent_.description(); }
  std::size_t read(Address address, std::span<std::byte> into) const override {
    return lent_.read(address, into);
  }
  const std::vector<Region>& regions() const override { return lent_.regions(); }
  const std::vector<Module>& modules() const override { return lent_.modules(); }
  const std::vector<Thread>& threads() const override { return lent_.threads(); }

 private:
  const Target& lent_;
};

}  // namespace inspector
