// Blocks that have still to be scanned, and room for them that may fail to grow.
#pragma once

#include <algorithm>

#include "libauto/heap/cell.h"
#include "libauto/heap/metadata.h"

namespace libauto {

// Words to scan, in whole granules.
struct Work {
  // This flag is in `bytes`, so that one comparison sets aside both long blocks and those that may
  // have a layout.
  static constexpr std::size_t kHasLayout = std::size_t{1} << 63;

  [[gnu::always_inline]] static Work for_block(const Cell& block, bool has_layout) {
    return {block.address, block.bytes | (has_layout ? kHasLayout : 0)};
  }
  [[gnu::always_inline]] bool has_layout() const { return (bytes & kHasLayout) != 0; }
  Range range() const { return {begin, begin + (bytes & ~kHasLayout)}; }

  Address begin;
  std::size_t bytes;
};

class WorkArray {
 public:
  WorkArray() = default;
  WorkArray(const WorkArray&) = delete;
  ~WorkArray() { shrink(); }

  Work* begin() { return begin_; }
  Work* end() { return begin_ + capacity_; }
  std::size_t capacity() const { return capacity_; }

  // Keeps the contents. False if there is no memory for it.
  [[gnu::noinline]] bool grow() {
    const std::size_t capacity = 4 * capacity_;
    auto* grown = capacity <= capacity_limit
                      ? static_cast<Work*>(try_allocate_metadata(capacity * sizeof(Work)))
                      : nullptr;
    if (grown == nullptr) return false;
    std::copy(begin(), end(), grown);
    shrink();
    begin_ = grown;
    capacity_ = capacity;
    return true;
  }

  // Loses the contents.
  void shrink() {
    if (begin_ != first_) free_metadata(begin_, capacity_ * sizeof(Work));
    begin_ = first_;
    capacity_ = std::size(first_);
  }

  std::size_t capacity_limit = ~std::size_t{0};  // Lowered by tests.

 private:
  Work first_[256];
  Work* begin_ = first_;
  std::size_t capacity_ = std::size(first_);
};

}  // namespace libauto
