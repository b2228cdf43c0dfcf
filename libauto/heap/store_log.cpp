#include "libauto/heap/store_log.h"

#include <algorithm>

#include "libauto/heap/arena.h"
#include "libauto/os/log.h"

namespace libauto {

using format::StoreEntry;

bool start_store_log() {
  if (commit_store_log()) return true;
  log_line("there is no memory for the store log: turning it off");
  set_store_log_depth(0);
  return false;
}

void set_store_log_depth(unsigned depth) {
  poke(published.history.store_switch.log_depth, std::min(depth, format::kMaxSiteDepth));
}

void log_move(Range destination, Address source, std::uint32_t site) {
  const Address first = round_up(destination.begin, kWordBytes);
  const Address end = round_down(destination.end, kWordBytes);
  const bool goes_down = destination.begin > source;
  for (Address offset = 0; first + offset < end; offset += kWordBytes) {
    const Address slot = goes_down ? end - kWordBytes - offset : first + offset;
    const Address value = read_word(slot);
    if (zone_number_at(value) == 0) continue;
    const StoreEntry* from = store_entry_for(source + (slot - destination.begin));
    const StoreEntry earlier = from != nullptr ? peek(*from) : StoreEntry{};
    const bool is_carried = earlier.site != 0 && earlier.value_check == format::check_of(value);
    if (is_carried || site != 0) log_store(slot, value, is_carried ? earlier.site : site);
  }
}

}  // namespace libauto
