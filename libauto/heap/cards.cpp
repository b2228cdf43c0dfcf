#include "libauto/heap/cards.h"

#include <cstring>

#include "auto_zone.h"
#include "libauto/heap/arena.h"
#include "libauto/heap/store_log.h"
#include "libauto/os/assertions.h"

struct auto_barrier_window auto_barrier_window;

namespace libauto {
namespace {

static_assert(format::kExemptCard == 2 && kCardBytes == 1 << 9, "auto_store() spells these out");

// Under the arena's monitor.
unsigned window_closures;
std::size_t window_bytes;

void update_window() {
  LIBAUTO_ASSERT(arena_monitor.is_held_by_caller());
  // auto_store() reads this without ordering. A stale 0 only sends it the slow way. A stale size is
  // from before a pause, which is case 6 in collect/barrier.cpp. A new size covers only cards that
  // were committed before the caller's block could be made.
  publish(auto_barrier_window.bytes, window_closures == 0 && !traces_stores() ? window_bytes : 0);
  // A debugger may have stopped this thread before that store, and have begun to trace stores.
  compiler_fence();
  if (traces_stores()) publish(auto_barrier_window.bytes, 0);
}

}  // namespace

void fill_cards(Range range, format::Card value) {
  const Range whole{round_up(range.begin, kCardBytes), round_down(range.end, kCardBytes)};
  if (whole.begin < whole.end) std::memset(&card_of(whole.begin), value, whole.size() / kCardBytes);
}

void clean_dirty_cards(std::uint32_t zone_number, FunctionRef<void(Range)> visit) {
  LIBAUTO_ASSERT(has_stopped_world());
  auto* const cards = pointer_to<std::uint8_t>(published.arena.cards);
  std::uint8_t* const end = cards + load(published.arena.used_pages) * format::kCardsPerPage;
  for (std::uint8_t* card = cards; card < end; ++card) {
    if (peek(*card) != format::kDirtyCard) {
      card = static_cast<std::uint8_t*>(std::memchr(card, format::kDirtyCard, end - card));
      if (card == nullptr) return;
    }
    const Address covered = published.arena.base + (card - cards) * kCardBytes;
    if (zone_number_at(covered) != zone_number) continue;
    poke(*card, format::kCleanCard);
    visit({covered, covered + kCardBytes});
  }
}

void close_barrier_window() {
  const DataLock lock(arena_monitor);
  poke(window_closures, window_closures + 1);
  update_window();
}

void reopen_barrier_window() {
  const DataLock lock(arena_monitor);
  poke(window_closures, window_closures - 1);
  update_window();
}

void publish_barrier_window() {
  published.history.barrier_window = address_of(&auto_barrier_window.bytes);
}

void reopen_barrier_window_after_tracing() {
  if (peek(auto_barrier_window.bytes) != 0 || peek(window_closures) != 0 || traces_stores()) return;
  const DataLock lock(arena_monitor);
  update_window();
}

void widen_barrier_window(std::size_t bytes) {
  window_bytes = bytes;
  // We write these two only once, because auto_store() reads them without a lock.
  if (auto_barrier_window.cards == nullptr) {
    auto_barrier_window.base = published.arena.base;
    auto_barrier_window.cards = pointer_to<unsigned char>(published.arena.cards);
  }
  update_window();
}

}  // namespace libauto
