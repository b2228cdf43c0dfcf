// Joins the target's threads to the collector's records of them, and works out what a collection
// would scan of each: which registers, which parts of which stacks, and which thread storage.
#pragma once

#include <span>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/heap/libauto/collector.h"
#include "debugger/symbols/symbols.h"
#include "debugger/symbols/thread_storage.h"

namespace inspector::auto_heap {

struct KnownThread {
  HeapThread thread;
  const ThreadEntry* entry = nullptr;  // Null if it is not registered.
  const Thread* in_target = nullptr;   // Null if the target does not show it.
  Address stack_pointer = 0;           // 0 if it is not known.
  std::uint32_t zones = 0;             // A bit for the index of each zone that scans it.
  // The thread has called into the collector, and its roots are the registers and stack of that
  // call.
  bool has_frozen_roots = false;
  bool is_on_alternate_stack = false;

  // The registers that the program's own code last had: the saved ones if the thread is parked.
  std::span<const Register> registers() const;
  // The thread pointer, which is also its pthread_t; 0 if it is not known.
  Address thread_pointer() const;
};

// In the target's order, followed by those that only the collector knows.
std::vector<KnownThread> find_threads(Collector& collector, const Symbols& symbols,
                                      Progress& progress);

// Where a registered thread's thread_local variables and pthread_setspecific values are.
std::vector<AddressRange> thread_storage_ranges(const Collector& collector,
                                                const ThreadStorage& storage, Address pthread);

}  // namespace inspector::auto_heap
