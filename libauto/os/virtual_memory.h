// Address space: reserved first, and made usable as the heap grows.
#pragma once

#include "libauto/os/memory.h"
#include "libauto/os/x86_64/processor.h"

namespace libauto {

// Aligned to a huge page, inaccessible, and left out of core files. 0 if refused.
Address reserve_memory(std::size_t bytes);
// Makes the system pages that cover part of a reservation usable, and part of core files.
bool commit_memory(Range range);
// Makes committed pages fault, or usable again.
void set_guard(Range range, bool guarded);
void prefer_huge_pages(Range range);
// Gives back the system pages wholly inside the range. They read as zeros afterwards, unless it
// returns false, as it does for pages that the program has locked.
bool discard_memory(Range range);
// What RLIMIT_AS allows in all.
std::size_t address_space_limit();
// The resident memory of the whole process. Both are 0 if /proc cannot be read.
struct ResidentMemory {
  std::size_t bytes = 0;
  std::size_t anonymous_bytes = 0;  // Without the pages of files, which the kernel can drop.
};
ResidentMemory resident_memory();

// Maps zeroed memory that is no part of a reservation. Returns 0 if the system refuses.
Address map_memory(std::size_t bytes);

bool is_mapped(Range range);
// Accepts any range, even one that wraps around. It makes a system call for each page.
bool is_readable(Range range);
// The part of a stack that exists, which for the main thread is less than it may grow to.
Range mapped_part_of_stack(Range stack);

}  // namespace libauto
