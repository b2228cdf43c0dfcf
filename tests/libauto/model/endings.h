// Threads that end in the middle of their work: by cancellation, and because the process exits.
#pragma once

#include <cstdint>
#include <thread>

#include "tests/libauto/model/shadow.h"

namespace model {

// Starts one worker after another and cancels each at a random moment. A worker's cleanup handler
// goes on changing the heap. The cancelling thread is not registered, so it also acts in pauses.
class Canceller {
 public:
  Canceller(std::uint64_t seed, std::uint64_t steps_each);

  // Hands the workers' shadows to the world, and returns how many were cancelled.
  std::size_t stop();

 private:
  std::atomic<bool> is_stopping_ = false;
  std::size_t count_ = 0;
  std::vector<Shadow*> shadows_;
  std::thread thread_;
};

// Starts workers that never stop. After about `steps` steps, either one of them calls exit() or
// this returns, for main() to return. A static destructor then lets them work on for a while.
void start_last_round(std::uint64_t seed, std::uint64_t steps);

}  // namespace model
