// What a collector uses its heap's pages for.
#pragma once

#include <cstdint>
#include <vector>

#include "debugger/heap/heap.h"

namespace inspector {

struct PageUse {
  // Pages that hold cells of one size, or one large block. Its blocks have consecutive ids.
  struct Span {
    AddressRange range;
    std::uint64_t cell_bytes = 0;  // 0 for a large block.
    BlockId first_block = 0;
    std::uint32_t block_count = 0;
  };
  // A word that the collector scans, and that points into a free page.
  struct FalsePointer {
    BlockId holder = kNoBlock;  // kNoBlock for a word outside the heap.
    Address slot = 0;
    Address value = 0;
  };

  std::vector<AddressRange> pages;  // All of them, in use or free.
  std::vector<Span> spans;          // By address. Each has a block.
  // Only a collector that keeps new blocks away from such pages lists these.
  std::vector<FalsePointer> false_pointers;
};

}  // namespace inspector
