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

// Takes the lowest `count` free pages in a row. Their states are zero and their cards clean, and
// the caller must leave them so when it releases them.
PageRun take_pages(std::size_t count);
void release_pages(PageNumber first, std::size_t count);

// Records how many free bytes this zone expects to need soon. Free pages beyond what all zones need
// together go back to the system.
void trim_arena(std::uint32_t zone_number, std::size_t bytes_to_keep);
// Free pages that the system still backs.
std::size_t spare_bytes();

// Makes the table of allocation sites usable. False if the system refuses.
bool commit_block_sites();
// The same for the store log.
bool commit_store_log();

}  // namespace libauto
