// Shares work between the calling thread and a few short-lived ones.
#pragma once

#include <signal.h>

#include <cstddef>
#include <functional>
#include <string_view>

#include "debugger/support/progress.h"

namespace inspector {

// Have one while starting a thread, which inherits the mask. A debugger expects its signals on its
// own threads.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

 private:
  sigset_t before_{};
};

// How many threads are worth using, the caller included.
unsigned useful_thread_count();

// Calls work(piece) for every piece, starting them in order. Only the caller reports progress. The
// first exception stops the rest, and is rethrown once every thread has ended.
void for_each_piece(std::size_t piece_count, unsigned thread_count, Progress& progress,
                    std::string_view phase, const std::function<void(std::size_t)>& work);

// Calls `aside` on another thread, if there is one to use, while the caller calls `here`. The
// progress of `aside` is shown once `here` is done, and an exception from `here` interrupts it.
void run_side_by_side(unsigned thread_count, Progress& progress,
                      const std::function<void(Progress&)>& aside,
                      const std::function<void()>& here);

}  // namespace inspector
