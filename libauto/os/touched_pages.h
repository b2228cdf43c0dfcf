// Which pages of a stack have ever been used. The others hold only zeros, and reading them would
// cost a page fault each. We ask /proc/self/pagemap and not mincore(), which could not tell an
// unused page from one that is swapped out.
#pragma once

#include "libauto/os/function_ref.h"
#include "libauto/os/memory.h"

namespace libauto {

// Use it only in a pause, and only one at a time: all share one buffer, because the pause may be
// running on a fiber's small stack.
class TouchedPages {
 public:
  TouchedPages() = default;
  TouchedPages(const TouchedPages&) = delete;
  ~TouchedPages();

  // Visits the parts of the stack that may hold anything: all of it, if the kernel does not tell.
  // Stacks are quickest to visit in the order of their addresses.
  void for_each_part(Range stack, FunctionRef<void(Range)> visit);
  std::size_t skipped_pages() const { return skipped_pages_; }

 private:
  static constexpr int kNotOpened = -2;

  void read_entries_around(Address page);
  std::uint64_t entry_for(Address page);
  bool is_private(Address page);

  int file_ = kNotOpened;
  Range buffered_;  // The memory whose entries are in the buffer.
  std::size_t skipped_pages_ = 0;
};

}  // namespace libauto
