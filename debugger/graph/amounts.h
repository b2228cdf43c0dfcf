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

  Retained& operator+=(const Retained& more) {
    bytes += more.bytes;
    blocks += more.blocks;
    return *this;
  }
};

}  // namespace inspector
