// The allocation log's history: the last few pages that threads have filled.
#pragma once

#include <vector>

#include "debugger/heap/libauto/libauto_heap.h"

namespace inspector::auto_heap {

struct LoggedAllocation {
  std::uint64_t thread = 0;  // OS id, as the program knows it.
  format::LogEntry entry{};
  bool is_still_there = false;  // The block at that address is this one, and not a successor.
};

struct AllocationLog {
  // Each thread's are in order, oldest first; between threads the order is only roughly so.
  std::vector<LoggedAllocation> allocations;
  std::vector<std::string> warnings;
};

AllocationLog read_allocation_log(const LibautoHeap& heap);

}  // namespace inspector::auto_heap
