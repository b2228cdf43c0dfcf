#include "debugger/support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <future>
#include <mutex>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

namespace inspector {
namespace {

// Carries another thread's progress to the one that runs the command, and an interruption back.
class RelayedProgress : public Progress {
 public:
  void interrupt() { is_interrupted_ = true; }
  void pass_on(Progress& progress) {
    const std::lock_guard lock(mutex_);
    progress.step(phase_, fraction_done_);
  }

 private:
  bool interrupted() override { return is_interrupted_; }
  void show(std::string_view phase, double fraction_done) override {
    const std::lock_guard lock(mutex_);
    phase_ = phase;
    fraction_done_ = fraction_done;
  }

  std::atomic<bool> is_interrupted_ = false;
  std::mutex mutex_;  // Guards the two below.
  std::string phase_;
  double fraction_done_ = 0;
};

}  // namespace

SignalsBlocked::SignalsBlocked() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

unsigned useful_thread_count() {
  constexpr int kMost = 8;  // The work is bound by memory, not by arithmetic.
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return static_cast<unsigned>(std::clamp(CPU_COUNT(&allowed), 1, kMost));
}

void for_each_piece(std::size_t piece_count, unsigned thread_count, Progress& progress,
                    std::string_view phase, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;  // Written by whoever sets `failed`; read after the joins.
  const auto take_pieces = [&](bool is_caller) {
    try {
      for (std::size_t piece = 0; !failed && (piece = next++) < piece_count;) {
        if (is_caller) progress.step(phase, double(piece) / double(piece_count));
        work(piece);
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> helpers;
    if (thread_count > 1 && piece_count > 1) {
      const SignalsBlocked blocked;
      try {
        while (helpers.size() + 1 < std::min<std::size_t>(thread_count, piece_count)) {
          helpers.emplace_back(take_pieces, false);
        }
      } catch (const std::system_error&) {
        // The threads that did start, or the caller alone, do all the work.
      }
    }
    take_pieces(true);
  }
  if (failure) std::rethrow_exception(failure);
}

void run_side_by_side(unsigned thread_count, Progress& progress,
                      const std::function<void(Progress&)>& aside,
                      const std::function<void()>& here) {
  RelayedProgress relay;
  std::future<void> done;  // Its destructor waits for the thread.
  if (thread_count > 1) {
    const SignalsBlocked blocked;
    try {
      done = std::async(std::launch::async, aside, std::ref(relay));
    } catch (const std::system_error&) {
      // No thread could be started, so the caller does both jobs.
    }
  }
  if (!done.valid()) {
    here();
    return aside(progress);
  }
  try {
    here();
    constexpr std::chrono::milliseconds kPatience{10};
    while (done.wait_for(kPatience) != std::future_status::ready) relay.pass_on(progress);
  } catch (...) {
    relay.interrupt();
    throw;
  }
  done.get();
}

}  // namespace inspector
