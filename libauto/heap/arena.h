// The one reservation that all zones share, and which of its pages are free.
#pragma once

#include "libauto/heap/cell.h"
#include "libauto/threads/monitor.h"

namespace libauto {

extern Monitor arena_monitor;

// False if the system grants no reservation at all.
bool set_up_arena();

struct PageRun {
  PageNumber first = 0;  // 0 if there is no room.
  bool is_zeroed = false;
};

// The lowest run that fits. Its states are zero and its cards clean, and must be so when released.
PageRun take_pages(std::size_t count);
void release_pages(PageNumber first, std::size_t count);

// Says how many free bytes a zone expects to want soon, and gives the system what no zone does.
void trim_arena(std::uint32_t zone_number, std::size_t bytes_to_keep);
// Free pages that the system still backs.
std::size_t spare_bytes();

// Makes the table of allocation sites usable. False if the system refuses.
bool commit_block_sites();

}  // namespace libauto
