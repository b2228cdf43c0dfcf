#include "libauto/collect/watches.h"

#include <bit>

#include "libauto/os/assertions.h"
#include "libauto/references/sites.h"
#include "libauto/threads/thread_roots.h"

extern "C" [[gnu::noinline, gnu::used, gnu::visibility("default")]] void auto_watch_event() {
  asm volatile("# auto_watch_event" ::: "memory");
}

namespace libauto {
namespace {

format::History& history = published.history;

template <typename Visit>
void for_each_watch(Watches watches, const Visit& visit) {
  for (; watches != 0; watches &= watches - 1) {
    const int number = std::countr_zero(watches);
    visit(Watches{1} << number, peek(history.watched[number]));
  }
}

void report(const format::WatchEvent& event) {
  LIBAUTO_ASSERT(!is_busy());
  Thread& thread = current_thread();
  // If a signal's handler ran as the thread left the breakpoint, LLDB would report the event again.
  const SignalSet earlier = change_signal_mask(SIG_BLOCK, kDeferrableSignals);
  thread.watch_event = event;
  auto_watch_event();
  thread.watch_event = {};
  change_signal_mask(SIG_SETMASK, earlier);
}

}  // namespace

Watches watches_where(const Zone& zone, FunctionRef<bool(const Cell&)> test) {
  Watches found = 0;
  for_each_watch(all_watches(), [&](Watches watch, Address negated_block) {
    const Cell block = find_block(zone, -negated_block);
    if (block && test(block)) found |= watch;
  });
  return found;
}

void report_deaths(Watches dead, format::Ending ending, Watches kept) {
  for_each_watch(dead, [&](Watches watch, Address negated_block) {
    const bool is_wanted = (peek(history.death_watches) & watch) != 0;
    const bool is_kept = (kept & watch) != 0;
    // Each of these is one instruction, so a debugger that sets another bit cannot come in between.
    if (!is_kept) {
      __atomic_and_fetch(&history.death_watches, ~watch, __ATOMIC_RELAXED);
      __atomic_and_fetch(&history.store_switch.watches, ~watch, __ATOMIC_RELAXED);
    }
    if (is_wanted) report({.negated_block = negated_block, .what = ending, .is_kept = is_kept});
  });
}

std::uint32_t store_site(Address caller) {
  return peek(history.store_switch.log_depth) != 0 ? number_site(caller, format::kMaxSiteDepth) : 0;
}

void report_reference(format::EventKind kind, Address slot, Address value) {
  for_each_watch(peek(history.store_switch.watches), [&](Watches, Address negated_block) {
    const std::uint32_t zone = zone_number_at(value);
    if (zone == 0 || CellFinder(zone).at(value).address != -negated_block) return;
    report({.negated_block = negated_block, .negated_slot = -slot, .what = {.kind = kind}});
  });
}

void trace_store(Address slot, Address value, Address caller) {
  if (zone_number_at(value) == 0 || is_in_own_stack(current_thread(), slot)) return;
  if (const std::uint32_t site = store_site(caller)) log_store(slot, value, site);
  report_reference(format::EventKind::kStore, slot, value);
}

void trace_copy(Range destination, Address source, Address caller) {
  if (const std::uint32_t site = store_site(caller)) log_move(destination, source, site);
  if (peek(history.store_switch.watches) == 0) return;
  for (Address slot = round_up(destination.begin, kWordBytes); slot + kWordBytes <= destination.end;
       slot += kWordBytes) {
    report_reference(format::EventKind::kStore, slot, read_word(slot));
  }
}

}  // namespace libauto
