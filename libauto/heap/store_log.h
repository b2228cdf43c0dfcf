// Where each word of the arena was last stored to through a barrier. The table has a reservation of
// its own, as large as the arena, which is made only when the first store is logged.
#pragma once

#include <bit>
#include <cstring>

#include "libauto/heap/cell.h"

namespace libauto {

// Whether a debugger or the environment has asked about stores.
inline bool traces_stores() {
  return std::bit_cast<std::uint32_t>(peek(published.history.store_switch)) != 0;
}

void set_store_log_depth(unsigned depth);

// Makes the log, if that is the first use. False if it cannot be had.
bool start_store_log();

// Null if the slot is outside the arena, or if there is no log.
inline format::StoreEntry* store_entry_for(Address slot) {
  static_assert(sizeof(format::StoreEntry) == kWordBytes, "an entry has its word's offset");
  if (zone_number_at(slot) == 0) return nullptr;
  if (load(published.history.store_log) == 0 && !start_store_log()) return nullptr;
  return pointer_to<format::StoreEntry>(published.history.store_log +
                                        round_down(slot - published.arena.base, kWordBytes));
}

inline void log_store(Address slot, Address value, std::uint32_t site) {
  if (format::StoreEntry* entry = store_entry_for(slot))
    poke(*entry, {site, format::check_of(value)});
}

// For words that were moved from `source`: gives each the site at which its value was stored there.
// The others get `site`, unless that is 0. The two ranges may overlap.
void log_move(Range destination, Address source, std::uint32_t site);

// Call this before cells are used again.
inline void forget_stores(Range cells) {
  const Address log = load(published.history.store_log);
  if (log == 0) [[likely]]
    return;
  std::memset(pointer_to(log + (cells.begin - published.arena.base)), 0, cells.size());
}

}  // namespace libauto
