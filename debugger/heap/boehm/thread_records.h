// The threads that a stock Boehm GC knows: their free lists, and the parts of their stacks that it
// scans. The table of records is hidden, so a record is recognised by its shape.
#pragma once

#include <cstdint>
#include <vector>

#include "debugger/heap/boehm/block_table.h"
#include "debugger/heap/boehm/library.h"
#include "debugger/heap/heap.h"

namespace inspector::boehm {

struct ThreadFreeList {
  Address head = 0;
  unsigned kind = 0;
};

struct ThreadRecord {
  Address address = 0;
  Address slot = 0;  // What points to it: a bucket of the table, or the record before it.
  Address pthread = 0;
  bool finished = false;
  bool exited = false;   // The thread has ended, but the library has not marked it as finished.
  bool blocked = false;  // Inside GC_do_blocking: only the stack above `saved_stack_top` counts.
  Address saved_stack_top = 0;
  Address stack_end = 0;
  AddressRange alternate_stack;
  Address active_section = 0;  // The innermost GC_call_with_gc_active.
  std::vector<ThreadFreeList> free_lists;
};

std::vector<ThreadRecord> find_thread_records(Library& library, const BlockTable& blocks);

struct KnownThread {
  HeapThread thread;
  const Thread* in_target = nullptr;
  bool scans_registers = false;
};

// One entry for each of the target's threads.
std::vector<KnownThread> match_threads(Library& library, const std::vector<ThreadRecord>& records);

// See Heap::exited_threads(). An exited thread whose stack has been unmapped cannot be told from a
// thread that a core has lost, so match_threads() reports that thread as missing instead.
std::vector<Address> find_exited_threads(Library& library,
                                         const std::vector<ThreadRecord>& records);

}  // namespace inspector::boehm
