// Reads Boehm GC's tables of finalizers and disappearing links. They and their entries are blocks
// of the heap, and hold the addresses that they must not keep alive as complements.
#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "debugger/heap/boehm/block_table.h"
#include "debugger/heap/boehm/library.h"
#include "debugger/heap/finalizers.h"

namespace inspector::boehm {

// An entry of the table of finalizers, or of the queue.
struct FinalizerEntry {
  std::uint64_t key;  // The block's complemented address; in the queue, its plain one.
  Address next;
  Address function;
  Address data;
  std::uint64_t object_bytes;
  Address mark_procedure;
};

struct Finalization {
  std::vector<Finalizer> finalizers;  // Registered or queued.
  std::unordered_set<BlockId> finalizable;
  std::vector<OrderedFinalizer> ordered;
  std::unordered_set<BlockId> awaiting_finalizer;
  std::vector<WeakSlot> links;  // By slot.
  // The blocks that make up the tables, named after the library's own structures.
  std::unordered_map<BlockId, std::string_view> own_blocks;
};

Finalization read_finalization(Library& library, const BlockTable& blocks);
// It sees through the wrapper that GC_DEBUG puts around the program's function and data.
Finalizer as_finalizer(const Library& library, const FinalizerEntry& entry, BlockId block);

}  // namespace inspector::boehm
