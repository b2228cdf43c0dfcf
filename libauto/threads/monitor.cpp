#include "libauto/threads/monitor.h"

#include "libauto/os/assertions.h"
#include "libauto/os/published.h"

namespace libauto {
namespace {

constexpr std::uint32_t kHasSleepers = ~format::kOwnerMask;

// Says in the thread's record what it is blocked on.
class Waiting {
 public:
  Waiting(const Monitor& monitor, bool for_notification) {
    if (this_thread == &no_thread) return;
    poke(this_thread->waits_for_notification, for_notification);
    // For an inspector. A pause also reads it, without ordering, but only as a hint.
    publish(this_thread->waiting_for, address_of(&monitor));
  }
  ~Waiting() {
    if (this_thread != &no_thread) publish(this_thread->waiting_for, 0);
  }
};

}  // namespace

// The compare-and-swap pairs with the load in for_each_monitor(), which then sees `next` and the
// name.
void Monitor::add_to_pool() {
  do {
    next = load(published.monitors);
  } while (!compare_and_swap(published.monitors, next, address_of(this)));
}

// Each compare-and-swap that takes `owner` pairs with the exchange in leave(). That is what passes
// the guarded data from one holder to the next.
bool Monitor::try_enter_for(Nanoseconds timeout) {
  const std::uint32_t self = current_os_id();
  if ((peek(owner) & format::kOwnerMask) != self && !compare_and_swap(owner, 0, self) &&
      (timeout == 0 || !enter_contended(self, timeout))) {
    return false;
  }
  ++count;
  ++acquisitions;
  return true;
}

bool Monitor::enter_contended(std::uint32_t self, Nanoseconds timeout) {
  const Nanoseconds start = now();
  bool entered = spin_until([&] { return peek(owner) == 0 && compare_and_swap(owner, 0, self); });
  if (!entered) {
    const Waiting waiting(*this, false);
    Patience patience(timeout);
    add(waiters, 1);
    // Other threads may still be asleep when we get the monitor, and we cannot tell. So we take it
    // with kHasSleepers set, which makes our leave() wake the next one.
    while (!(entered = compare_and_swap(owner, 0, self | kHasSleepers))) {
      const std::uint32_t holder = peek(owner);
      if (holder == 0 || !compare_and_swap(owner, holder, holder | kHasSleepers)) continue;
      const Nanoseconds sleep = patience.next_sleep();
      if (sleep == 0) break;
      futex_wait(owner, holder | kHasSleepers, sleep);
    }
    subtract(waiters, 1);
  }
  if (entered) {
    ++contentions;
    waited_nanoseconds += now() - start;
  }
  return entered;
}

void Monitor::leave() {
  LIBAUTO_ASSERT(is_held_by_caller());
  if (--count > 0) return;
  if ((__atomic_exchange_n(&owner, 0, __ATOMIC_SEQ_CST) & kHasSleepers) != 0) futex_wake_one(owner);
}

void Monitor::let_others_in() const {
  // A thread that is spinning is not in `waiters`, but takes the monitor within a few rounds of
  // this loop. A sleeping one must wake first, so we go on for as long as there are any.
  int moments = 8;
  spin_until([&] { return peek(owner) != 0 || (--moments < 0 && peek(waiters) == 0); });
}

void Monitor::wait(Nanoseconds timeout) {
  LIBAUTO_ASSERT(is_held_by_caller() && !is_busy());
  const std::uint32_t depth = count;
  // We make the count odd to say that a thread is waiting. While it is even, notify_all() can skip
  // its system call.
  const std::uint32_t seen = notifications | 1;
  poke(notifications, seen);
  count = 1;
  leave();
  {
    const Waiting waiting(*this, true);
    futex_wait(notifications, seen, timeout);
  }
  enter();
  count = depth;
}

void Monitor::notify_all() {
  LIBAUTO_ASSERT(is_held_by_caller());
  if (notifications % 2 == 0) return;
  poke(notifications, notifications + 1);
  futex_wake_all(notifications);
}

void for_each_monitor(FunctionRef<void(Monitor&)> visit) {
  for (Address next = load(published.monitors); next != 0; next = pointer_to<Monitor>(next)->next) {
    visit(*pointer_to<Monitor>(next));
  }
}

bool is_inside_collector() {
  bool holds_monitor = false;
  for_each_monitor([&](const Monitor& monitor) {
    holds_monitor |= monitor.belongs_to_program == 0 && monitor.is_held_by_caller();
  });
  return holds_monitor || is_busy() || peek(this_thread->stop_state) == format::kParked ||
         this_thread->role == format::Role::kMarker;
}

void pass_monitors_to_child(std::uint32_t parent_os_id, std::uint32_t child_os_id) {
  for_each_monitor([&](Monitor& monitor) {
    monitor.waiters = 0;
    if ((monitor.owner & format::kOwnerMask) == parent_os_id) monitor.owner = child_os_id;
  });
}

}  // namespace libauto
