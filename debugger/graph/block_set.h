// A set of blocks at a bit each, small enough to stay in cache while a search jumps about.
#pragma once

#include <cstdint>

#include "debugger/heap/heap.h"
#include "debugger/support/flat_array.h"

namespace inspector {

class BlockSet {
 public:
  BlockSet() = default;
  explicit BlockSet(std::size_t block_count) : words_(block_count / 64 + 1) {}

  bool contains(BlockId block) const { return (words_[block / 64] >> block % 64 & 1) != 0; }
  // Whether it was new.
  bool insert(BlockId block) {
    const bool is_new = !contains(block);
    words_[block / 64] |= std::uint64_t{1} << block % 64;
    return is_new;
  }
  void erase(BlockId block) { words_[block / 64] &= ~(std::uint64_t{1} << block % 64); }

 private:
  FlatArray<std::uint64_t> words_;
};

}  // namespace inspector
