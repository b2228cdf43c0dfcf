#include "libauto/collect/barrier.h"

#include <cstring>

#include "libauto/collect/local_tracer.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/resurrection.h"
#include "libauto/heap/cards.h"
#include "libauto/os/assertions.h"
#include "libauto/os/log.h"

namespace libauto {
namespace {

bool owns(const Mutator& mutator, const Cell& block) {
  return peek(block.span().owner) == address_of(&mutator.thread);
}

}  // namespace

[[gnu::noinline]] void escape(Mutator& mutator, const Cell& block) {
  LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  // Its owner changes its state without a lock. And it may be no misuse, but an end pointer.
  if (!owns(mutator, block)) [[unlikely]] {
    log_line(
        "thread %lu uses block %#lx, which is local to another thread and may be freed by it: "
        "call auto_zone_share before handing a block over",
        mutator.thread.os_id, block.address);
    return auto_zone_thread_local_error();
  }
  LIBAUTO_ASSERT(is_local(block.life()));
  LocalTracer<LocalTrace::kEscape> tracer(mutator);
  tracer.claim(block);
  const bool complete = tracer.drain();
  mutator.unreported_bytes += tracer.bytes();
  if (!complete) retire(mutator);
}

void enliven(Mutator& mutator, const Cell& block) {
  LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  Zone& zone = mutator.zone;
  if (!zone.is_marking()) return;
  std::uint8_t state = 0;
  do {
    state = peek(*block.state);
    if (!format::is_unmarked(life_of(state), zone.marked_life)) return;
  } while (!compare_and_swap(*block.state, state, with_life(state, zone.marked_life)));
  add(zone.mark_pool.marked_bytes, block.bytes);
  if ((state & format::kUnscanned) != 0) return;
  mutator.enlivened.push(Work::for_block(block, may_have_layout(state)), zone.mark_pool);
}

bool expose(Mutator& mutator, const Cell& target) {
  LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  if (is_garbage(mutator.zone, target)) return false;
  if (is_local(target.life())) escape(mutator, target);
  enliven(mutator, target);
  return true;
}

bool expose_or_report(Mutator& mutator, const Cell& target, const char* place) {
  if (expose(mutator, target)) return true;
  report_resurrection(mutator.zone, target, place);
  return false;
}

void admit_to_tables(Mutator& mutator, const Cell& block) {
  LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  if (is_local(block.life())) escape(mutator, block);
  attach_to(block);
}

void prepare_store(Mutator& mutator, const Cell& holder, Address slot, const Cell& target,
                   GarbageStore garbage) {
  LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  Zone& zone = mutator.zone;
  if (is_garbage(zone, target)) [[unlikely]] {
    if (garbage == GarbageStore::kReport && !is_garbage(zone, holder) &&
        !holder.has(format::kUnscanned)) {
      report_resurrection(zone, target, "a live block");
    }
    return;
  }
  if (!zone.has_barriers()) return;
  const Life holder_life = holder.life();
  if (is_local(target.life())) {
    if (is_local(holder_life)) return;
    escape(mutator, target);
  }
  // Whatever the holder: to skip an unmarked one would need a fence against the marker.
  if (zone.is_marking()) return enliven(mutator, target);
  if (target.life() == format::kYoung && holder_life == zone.marked_life &&
      !holder.has(format::kUnscanned) && peek(card_of(slot)) != format::kDirtyCard) {
    poke(card_of(slot), format::kDirtyCard);
    ++mutator.unreported_cards;
  }
}

[[gnu::flatten]] Place prepare_store(Mutator& mutator, Address slot, Address value) {
  LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  const Cell target = find_block(mutator.zone, value);
  if (!target) return Place::kNoPointer;
  if (const Cell holder = find_block(mutator.zone, slot)) {
    prepare_store(mutator, holder, slot, target);
    return Place::kBlock;
  }
  if (mutator.thread.stack().contains(slot)) return Place::kStack;
  expose(mutator, target);
  return Place::kElsewhere;
}

void prepare_copy(Mutator& mutator, const Cell& holder, Address destination, Address source,
                  std::size_t bytes) {
  LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  const Range written{destination, destination + bytes};
  for (Address slot = round_down(written.begin, kWordBytes); slot < written.end;
       slot += kWordBytes) {
    // What the slot will hold: at either end of the copy, partly what it holds now.
    const Range part{std::max(slot, written.begin), std::min(slot + kWordBytes, written.end)};
    Address value = 0;
    if (part.size() == kWordBytes) [[likely]] {
      std::memcpy(&value, pointer_to(source + (slot - destination)), kWordBytes);
    } else {
      value = read_word(slot);
      std::memcpy(reinterpret_cast<char*>(&value) + (part.begin - slot),
                  pointer_to(source + (part.begin - destination)), part.size());
    }
    const Cell target = find_block(mutator.zone, value);
    // A copied word need not be a pointer, so one into another thread's blocks is no error.
    if (!target || (is_local(target.life()) && !owns(mutator, target))) continue;
    if (holder) {
      prepare_store(mutator, holder, slot, target, GarbageStore::kIgnore);
    } else {
      expose(mutator, target);
    }
  }
}

void watch_barriers(Zone& zone) {
  add(zone.barrier_watchers, 1);
  close_barrier_window();
}

void stop_watching_barriers(Zone& zone) {
  reopen_barrier_window();
  subtract(zone.barrier_watchers, 1);
}

}  // namespace libauto
