// Reads Boehm GC's tables of finalizers and disappearing links. They and their entries are blocks
// of the heap, and hold the addresses that they must not keep alive as complements.
#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "debugger/heap/boehm/block_table.h"
#include "debugger/heap/boehm/library.h"
#include "debugger/heap/heap.h"

namespace inspector::boehm {

struct Finalization {
  std::unordered_set<BlockId> finalizable;
  std::vector<OrderedFinalizer> ordered;
  std::unordered_set<BlockId> awaiting_finalizer;
  std::vector<WeakSlot> links;  // By slot.
  // The blocks that make up the tables, named after the library's own structures.
  std::unordered_map<BlockId, std::string_view> own_blocks;
};

Finalization read_finalization(Library& library, const BlockTable& blocks);

}  // namespace inspector::boehm
