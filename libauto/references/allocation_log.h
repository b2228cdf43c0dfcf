// Where blocks were allocated. A live block's site stays in a side table; the history of all
// allocations is kept in pages that each thread fills alone, and is bounded.
#pragma once

#include "libauto/heap/arena.h"
#include "libauto/os/assertions.h"
#include "libauto/references/sites.h"
#include "libauto/threads/monitor.h"

namespace libauto {

extern Monitor log_monitor;

void set_log_depth(unsigned depth);
// Null closes the present file. False, with errno, if the new one cannot be opened.
bool set_log_file(const char* path);

// The number of the call stack whose innermost frame returns to `return_address`, or 0 if the log
// is off. Not in a Busy section.
inline std::uint32_t current_site(Address return_address) {
  LIBAUTO_ASSERT(!is_busy());
  const unsigned depth = peek(published.log_switch.depth);
  if (depth == 0 || return_address == 0) return 0;
  if (load(published.arena.block_sites) == 0 && !commit_block_sites()) return 0;
  return number_site(return_address, depth);
}

// Gives the thread an empty page. If it had one, that moves to the history.
format::LogPage* begin_log_page(Thread& thread);

// In a Busy section.
inline void log_allocation(Thread& thread, const format::LogEntry& entry) {
  LIBAUTO_ASSERT(may_use_state_of(thread));
  const std::size_t granule = (entry.block - published.arena.base) / format::kGranuleBytes;
  pointer_to<std::uint32_t>(published.arena.block_sites)[granule] = entry.site;
  auto* page = pointer_to<format::LogPage>(thread.log_page);
  if (page == nullptr || page->count == format::kLogPageEntries) page = begin_log_page(thread);
  page->entries[page->count] = entry;
  // Pairs with the load in write_to_file(), which another thread may call for this page.
  publish(page->count, page->count + 1);
}

// Moves the thread's page to the history, when it is full or the thread has ended.
void hand_on_log_page(Thread& thread);
// Writes what threads have logged so far to the file.
void flush_log_file();
// A forked child must not write its parent's entries again.
void stop_log_file_in_child();

}  // namespace libauto
