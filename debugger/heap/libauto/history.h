// The switches by which a debugger turns on libauto's store log and watches blocks. They are read
// from the target each time, since they may have been written after a heap was read.
#pragma once

#include <optional>
#include <vector>

#include "debugger/heap/freed_block.h"
#include "debugger/heap/libauto/libauto_heap.h"

namespace inspector::auto_heap {

struct Watch {
  Address block = 0;
  bool for_death = false;
  bool for_stores = false;
};

class HistorySwitches {
 public:
  // Throws Error if the program's libauto is too old to have them.
  HistorySwitches(Target& target, Address published);

  std::uint32_t store_log_depth() const { return history_.store_switch.log_depth; }
  void set_store_log_depth(std::uint32_t depth);

  std::vector<Watch> watches() const;
  // Adds to the block's watch, if it has one. Throws Error if there are too many.
  void add(const Watch& watch);
  // With no block, removes all.
  void remove(std::optional<Address> block);

 private:
  std::uint32_t bits_in_use() const;
  std::uint32_t bit_of(Address block) const;
  void write();

  Target& target_;
  Address address_;
  format::History history_;
};

// Nothing for the events that make a reference.
std::optional<Ending> ending_of(const LibautoHeap& heap, format::Ending recorded);

// What the collector is doing that a new watch on the block would come too late for, or null.
const char* why_watch_would_miss(const LibautoHeap& heap, BlockId block);

}  // namespace inspector::auto_heap
