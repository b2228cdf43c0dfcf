#include "libauto/collect/mark_pool.h"

#include <algorithm>

#include "libauto/collect/marker_threads.h"
#include "libauto/collect/zone.h"
#include "libauto/os/assertions.h"

namespace libauto {

void MarkPool::put(std::span<const Work> work) {
  const DataLock lock(monitor);
  while (count_ + work.size() > shared.capacity()) {
    if (shared.grow()) continue;
    overflowed = true;
    return;
  }
  std::copy(work.begin(), work.end(), shared.begin() + count_);
  count_ += work.size();
  if (hungry_) announce();
}

std::size_t MarkPool::take(std::span<Work> into) {
  const DataLock lock(monitor);
  const std::size_t count = std::min(into.size(), (count_ + 1) / 2);
  count_ -= count;
  std::copy_n(shared.begin() + count_, count, into.begin());
  return count;
}

void MarkPool::announce() {
  LIBAUTO_ASSERT(monitor.is_held_by_caller());
  poke(hungry_, false);
  // Pairs with the add() to `sleepers_` in take_turns(). Either that thread sees the change and
  // does not sleep, or we see that it sleeps, and wake it.
  add(changes_, 1);
  if (load(sleepers_, __ATOMIC_SEQ_CST) != 0) futex_wake_all(changes_);
}

MarkPool::Turn MarkPool::next_turn(Marker& marker, bool was_working, bool is_leader) {
  LIBAUTO_ASSERT(monitor.is_held_by_caller());
  working_ -= was_working ? 1 : 0;
  if (!is_draining_) return Turn::kLeave;
  if (count_ != 0) {
    // A helper may have slept from one drain into the next, whose kind of marking may differ.
    marker.adopt_phase();
    marker.take_shared_work();
    ++working_;
    return Turn::kWork;
  }
  if (working_ == 0 && is_leader) {
    is_draining_ = false;
    announce();
    return Turn::kLeave;
  }
  if (working_ == 0 && was_working) announce();
  poke(hungry_, true);
  return Turn::kWait;
}

void MarkPool::take_turns(Marker& marker, bool is_leader) {
  for (Turn turn = is_leader ? Turn::kWork : Turn::kWait;;) {
    if (turn == Turn::kWork) marker.drain_own_work();
    std::uint32_t seen = 0;
    {
      const DataLock lock(monitor);
      turn = next_turn(marker, turn == Turn::kWork, is_leader);
      seen = changes_;
    }
    if (turn == Turn::kLeave) return;
    if (turn == Turn::kWait && !spin_until([&] { return peek(changes_) != seen; })) {
      add(sleepers_, 1);
      futex_wait(changes_, seen);
      subtract(sleepers_, 1);
    }
  }
}

void MarkPool::drain(Marker& leader, unsigned helpers) {
  {
    const DataLock lock(monitor);
    is_draining_ = true;
    working_ = 1;
  }
  invite_helpers(*this, helpers);
  take_turns(leader, true);
}

void MarkPool::help() {
  Marker helper(static_cast<Zone&>(zone_));
  take_turns(helper, false);
}

void MarkPool::assist(Marker& marker, Nanoseconds deadline) {
  constexpr std::size_t kBlocksBetweenClockReadings = 512;
  for (bool is_working = false;;) {
    if (is_working) {
      while (!marker.drain_own_work(kBlocksBetweenClockReadings) && now() < deadline) continue;
    }
    std::uint32_t seen = 0;
    {
      const DataLock lock(monitor);
      // A pause has its own helpers, and must not wait for a thread that it has parked.
      if (now() >= deadline || !is_draining_ || peek(zone_.phase) != format::Phase::kMarking) {
        if (!is_working) return;
        marker.share_all_work();
        if (--working_ == 0) announce();
        return;
      }
      is_working = next_turn(marker, is_working, false) == Turn::kWork;
      seen = changes_;
    }
    if (!is_working && !spin_until([&] { return peek(changes_) != seen; })) return;
  }
}

void MarkPool::reset() {
  const DataLock lock(monitor);
  count_ = marked_bytes = unscanned_bytes = 0;
  overflowed = false;
  if (shared.capacity() * sizeof(Work) > kMiB) shared.shrink();
}

void MarkPool::forget_markers() {
  is_draining_ = hungry_ = false;
  working_ = sleepers_ = 0;
}

}  // namespace libauto
