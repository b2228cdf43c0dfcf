// The two ways in which blocks are measured.
#pragma once

#include <cstdint>

namespace inspector {

// Blocks, and their own bytes.
struct Amount {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;

  Amount& operator+=(const Amount& more) {
    count += more.count;
    bytes += more.bytes;
    return *this;
  }
};

// What would be freed if some blocks were, those blocks included.
struct Retained {
  std::uint64_t bytes = 0;
  std::uint64_t blocks = 0;
  std::uint64_t malloc_bytes = 0;   // Beside `bytes`: malloc memory that only blocks own.
  bool knows_malloc_bytes = false;  // False for a snapshot that has no malloc memory.

  std::uint64_t all_bytes() const { return bytes + malloc_bytes; }
  Retained& operator+=(const Retained& more) {
    bytes += more.bytes;
    blocks += more.blocks;
    malloc_bytes += more.malloc_bytes;
    knows_malloc_bytes |= more.knows_malloc_bytes;
    return *this;
  }
};

}  // namespace inspector
