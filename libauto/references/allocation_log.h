// Where blocks were allocated. A live block's site stays in a side table; the history of all
// allocations is kept in pages that each thread fills alone, and is bounded.
#pragma once

#include "libauto/heap/cell.h"
#include "libauto/threads/monitor.h"

namespace libauto {

extern Monitor log_monitor;

void set_log_depth(unsigned depth);
// Null closes the present file. False, with errno, if the new one cannot be opened.
bool set_log_file(const char* path);

// The number of the call stack whose innermost frame returns to `return_address`, or 0 if the log
// is off. It unwinds the stack, so it must not be called in a Busy section.
std::uint32_t current_site(Thread& thread, Address return_address);
// In a Busy section.
void log_allocation(Thread& thread, std::uint32_t zone_number, Address block, std::size_t size,
                    std::uint32_t site);

// For a thread that ends, or is no more.
void hand_on_log_page(Thread& thread);
// Writes what threads have logged so far to the file.
void flush_log_file();
// A forked child must not write its parent's entries again.
void stop_log_file_in_child();

}  // namespace libauto
