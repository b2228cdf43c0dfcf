// What malloc has given out: whether a pointer came from it, and how much is in use.
#pragma once

#include <optional>

#include "libauto/os/memory.h"

namespace libauto {

// How many bytes malloc gave at this address, or 0 if it gave none there.
//
// A sanitizer's malloc answers exactly. For glibc's we check the chunk's header and the next one,
// which never faults, though data that imitates both headers can pass. Any other malloc is simply
// asked, once we know that the address can be read.
std::size_t malloc_bytes_at(Address address);

struct MallocTotals {
  std::size_t used_bytes = 0;
  std::size_t free_bytes = 0;  // Freed, but not returned to the system.
};
// Empty if the program's malloc does not tell. This walks malloc's free lists under its locks, so
// call it seldom, and never in a pause or a Busy section. The same goes for the next.
std::optional<MallocTotals> malloc_totals();
// Asks malloc to return its free pages to the system.
void trim_malloc();

}  // namespace libauto
