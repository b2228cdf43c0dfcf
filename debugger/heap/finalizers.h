// The finalizers that a collector has yet to run, or is running.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "debugger/heap/heap.h"

namespace inspector {

struct Finalizer {
  enum class Stage : std::uint8_t {
    kRegistered,
    kQueued,
    kCondemned,  // Its collection runs it with the rest of its garbage, and may have done so.
    kRunning,
  };

  Stage stage = Stage::kRegistered;
  BlockId block = kNoBlock;  // It may be unknown only for one that is running.
  Address function = 0;      // 0 if it is not known.
  Address data = 0;          // Its other argument, which the collector keeps alive.
  std::uint64_t thread = 0;  // The OS id of the thread that is running it.
};

struct Finalizers {
  std::vector<Finalizer> all;
  // What runs the queued ones, as it is written after "it waits for ".
  std::string_view queue_waits_for;
};

}  // namespace inspector
