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
  void prefetch(BlockId block) const { __builtin_prefetch(&words_[block / 64]); }
  // Whether it was new.
  bool insert(BlockId block) {
    const bool is_new = !contains(block);
    words_[block / 64] |= std::uint64_t{1} << block % 64;
    return is_new;
  }
  void erase(BlockId block) { words_[block / 64] &= ~(std::uint64_t{1} << block % 64); }

  // Calls visit(block) for each, in ascending order.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (std::size_t word = 0; word < words_.size(); ++word) {
      for (std::uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
        visit(static_cast<BlockId>(word * 64 + __builtin_ctzll(bits)));
      }
    }
  }
  // Replaces what `list` holds with the set's blocks, in ascending order.
  void copy_to(FlatArray<BlockId>& list) const {
    list.clear();
    for_each([&](BlockId block) { list.push_back(block); });
  }

 private:
  FlatArray<std::uint64_t> words_;
};

}  // namespace inspector
