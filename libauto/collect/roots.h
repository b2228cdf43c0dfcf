// A zone's roots, in a pause.
#pragma once

#include "libauto/collect/zone.h"
#include "libauto/threads/world.h"

namespace libauto {

// Reads the drop-in's GC_no_dls into the zone's flags, which collections and inspectors go by.
void publish_module_data_flag(Zone& zone);

enum class Stacks : std::uint8_t {
  kKnown,
  kSwitching,  // A thread seems to be half way from one stack to another, so a later pause may do.
  kUnknown,    // A thread runs on a stack whose bounds we do not know. A log line has said so.
};
// Call this first. The roots can be found only if it returns kKnown.
Stacks find_stacks(Zone& zone, const WorldStopped& world, bool may_try_again = false);

// Stacks, registers, and thread storage if the zone's settings make that a root. Returns how many
// pages of fibers' stacks it has found to be untouched.
std::size_t for_each_thread_root(Zone& zone, const WorldStopped& world,
                                 FunctionRef<void(Range)> visit);

// Which of the other roots a pause needs.
enum class SharedRoots {
  kAll,
  kToYoungBlocks,   // At least those that may hold a young block.
  kWithoutBarrier,  // At least those that may have changed without enlivening their new value.
};
// Some are ranges to scan. The rest are single values, each with the slot that holds it, or 0 if
// there is none.
void for_each_shared_root(Zone& zone, const WorldStopped& world, SharedRoots which,
                          FunctionRef<void(Range)> visit_range,
                          FunctionRef<void(Address value, Address slot)> visit_value);

}  // namespace libauto
