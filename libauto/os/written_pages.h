// Which pages have been written, as Linux 6.7 and later can tell. A userfaultfd takes away the
// right to write, the kernel gives it back at the first write, and PAGEMAP_SCAN lists the pages
// that have it. No signal is involved, and what a system call copies in counts too.
//
// A page counts as written until it is protected. One thread at a time may use this class. It is
// safe in a pause, and leaves errno alone. It holds addresses in the heap, so it must not be a
// global variable, which a collection would scan.
#pragma once

#include <optional>

#include "libauto/os/function_ref.h"
#include "libauto/os/memory.h"

namespace libauto {

class WrittenPages {
 public:
  // False if the kernel or a sandbox refuses. The range need not be committed.
  bool open(Range range);

  // The next two fail if the kernel has lost track, because the program has closed our descriptors
  // or this is a forked child.
  bool protect(Range range);
  // Visits the first few runs of written pages, of at most `most_bytes` in all, and returns the
  // address up to which it has looked. Pages are protected again before they are visited, if at
  // all.
  enum class Then { kProtect, kLeave };
  std::optional<Address> visit_some(Range range, std::size_t most_bytes, Then then,
                                    FunctionRef<void(Range)> visit);

  // Makes writes there as fast as they were. Do that for the whole range before close().
  void release(Range range);
  void close();
  // A write to a protected huge page splits it, which slows every later access. This joins one that
  // was whole when it was protected, and returns whether there may be more.
  bool restore_huge_page();

 private:
  // The program may close any descriptor, and then get the same number for a file of its own.
  class Descriptor {
   public:
    bool adopt(long opened);
    bool is_ours() const;
    bool was_taken_away() const { return number_ >= 0 && !is_ours(); }
    long control(unsigned long request, void* argument) const;
    void close();

   private:
    int number_ = -1;
    std::uint64_t device_ = 0;
    std::uint64_t inode_ = 0;
  };

  struct Run {
    Range range;
    std::uint64_t categories;
  };

  void note_huge_pages(Range range);

  Descriptor faults_;
  Descriptor page_map_;
  Run runs_[512];  // The kernel's `page_region`s.
  Range huge_runs_[512];
  std::size_t huge_run_count_ = 0;
};

}  // namespace libauto
