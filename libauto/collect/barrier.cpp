// Why the barrier loses no block.
//
// A store puts a pointer to a block V (the value) in a slot of a block H (the holder). Each of the
// three kinds of collection skips part of the heap, and relies on one invariant to do so:
//
//  Local.         Only its owner's stack, registers and local blocks point at a local block. So the
//                 owner need look nowhere else. The barrier makes V escape unless H is local too.
//  Generational.  Unless the zone is marking, a slot of an old block that points at a young one is
//                 on a dirty card. So old blocks on clean cards need no scan. The barrier dirties
//                 the card.
//  Concurrent.    While the zone is marking, every global V that is stored is marked, and will be
//                 scanned. So no block need be scanned twice. The barrier enlivens V.
//
// Two facts about pauses carry the rest. No pause begins while a thread is in a Busy section. And
// every pause of a collection makes all local blocks global, and marks all that the threads' stacks
// and registers point at.
//
// Below, T is a thread of the program, and time runs downwards. Each case names its test in
// tests/libauto/collect.
//
// 1. A pointer moves behind the marker (AStoreBehindTheMarkerEnlivens).
//
//      marker: scans H
//      T:      H.x = V, then clears the only other pointer to V, in a block G
//      marker: scans G, and never sees V
//
//    The first store enlivens V. Clearing a pointer needs no work: if V is still reachable, then T
//    has either stored it, which enlivened it, or holds it on its stack (case 3).
//
// 2. The barrier must not skip a holder that is still unmarked, though the marker has yet to scan
//    it (AStoreEnlivensWhateverItsHolder).
//
//      T:      sees that H is unmarked
//      marker: marks H, and scans the old H.x
//      T:      H.x = V
//
//    Storing first and looking afterwards would not help. The store could still be in T's store
//    buffer when the marker reads H.x, unless every store paid for a full fence. So we enliven V
//    whatever H is. That also covers a holder that is born during marking: it is born marked, or
//    is marked when it escapes, and is never scanned (TheFirstStoreIntoANewBlockEnlivens).
//
// 3. A pointer moves to a stack, which has no barrier (APointerMovedToAStackIsFoundByTheLastPause).
//
//      T:      loads V from G, then clears G.x
//      marker: scans G
//
//    The last pause scans all stacks, and the roots that have no barrier,
//    again, and marks from there.
//
// 4. Marking ends while V is marked, but waits in T's queue to be scanned. The last pause empties
//    every thread's queue before it marks, and a thread that leaves the zone empties its own
//    (EveryThreadsQueueIsTakenBeforeMarkingEnds, AThreadThatEndsHandsOverItsQueue).
//
// 5. A pause falls between the barrier's work and the store (NoPauseLosesTheStoredBlock).
//
//      T:      sees that V is local, and decides to make it global and young
//      pause:  makes V global, and marks it
//      T:      writes V's state as young, which unmarks it, and the sweep frees V
//
//    This cannot happen, because the work and the store are in one Busy section. For the same
//    reason no pause can clean the card between the moment when it is dirtied and the store.
//
// 6. A pause falls between the check of a fast path and its store. auto_store() and needs_no_work()
//    use no Busy section, so this does happen (NoPauseLosesTheStoredBlock, at each instruction).
//
//      T:      sees that H is local, or its card exempt, and that the zone is not marking
//      pause:  makes H global or old, and perhaps begins marking
//      T:      H.x = V, with no barrier
//
//    T had V in a register or on its stack before the check. So the pause made V global and marked
//    it, and so does any later pause that comes before the store. Storing a marked block needs no
//    work under any of the three invariants. The pause of auto_zone_register_stack() marks nothing,
//    but it makes H and V global together, and neither of them old.
//
// 7. A fast path skips a store into a local block during marking. That would break case 2, so the
//    pause that begins marking turns both fast paths off, for this zone alone. It raises
//    `barrier_watchers` and ends the exemption of every card, and no card becomes exempt while the
//    zone marks. A thread sees that when it is resumed, or when it joins the zone, and a check that
//    it made earlier is case 6.
//
// 8. Another thread gets hold of V before V has finished escaping. It cannot, because the store is
//    what gives V away, and that is a release store after the escape. A thread that loads the
//    pointer therefore sees V's blocks as global, and their cards as not exempt.
//
// A block from auto_zone_allocate_unbarriered() breaks all three invariants, and is made up for by
// other means. Its zone has no local blocks. Its cards are dirty for as long as it lives, and the
// last pause of a concurrent collection scans those cards, as it does the stacks
// (AnUnbarrieredBlockIsScannedByEveryCollection).
//
// Marking dirties no cards, because every block that is alive when it ends is old. If marking is
// abandoned, ages and cards mean nothing, and `marks_are_stale` makes the next collection a full
// one.
#include "libauto/collect/barrier.h"

#include <cstring>

#include "libauto/collect/local_tracer.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/resurrection.h"
#include "libauto/heap/cards.h"
#include "libauto/os/assertions.h"
#include "libauto/os/log.h"
#include "libauto/threads/thread_roots.h"

namespace libauto {
namespace {

bool owns(const Mutator& mutator, const Cell& block) {
  return peek(block.span().owner) == address_of(&mutator.thread);
}

}  // namespace

[[gnu::noinline]] void escape(Mutator& mutator, const Cell& block) {
  LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  // Only the owning thread may change a local block's state, so we cannot make this one global. We
  // warn rather than abort, because the value may only be the end pointer of a neighbouring block.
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
  // This races with the compare-and-swap of a marker, and of Space::change_state(). Whoever marks
  // the block queues it, and no change to the state's other bits is lost.
  std::uint8_t state = 0;
  do {
    state = peek(*block.state);
    if (!format::is_unmarked(life_of(state), zone.marked_life)) return;
  } while (!compare_and_swap(*block.state, state, with_life(state, zone.marked_life)));
  add(zone.mark_pool.marked_bytes, block.bytes);
  if ((state & format::kUnscanned) != 0) return;
  const bool has_layout = may_have_layout(state) || zone.classes.rules.of(block) != nullptr;
  mutator.enlivened.push(Work::for_block(block, has_layout), zone.mark_pool);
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
  // The holder's mark must not matter here: see case 2 above.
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
  if (is_in_own_stack(mutator.thread, slot)) return Place::kStack;
  expose(mutator, target);
  return Place::kElsewhere;
}

void prepare_copy(Mutator& mutator, const Cell& holder, Address destination, Address source,
                  std::size_t bytes) {
  LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  const Range written{destination, destination + bytes};
  for (Address slot = round_down(written.begin, kWordBytes); slot < written.end;
       slot += kWordBytes) {
    // We work out what the slot will hold. At either end of the copy, it keeps some of its present
    // bytes.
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
  // The fast paths read both of these without ordering. A pause orders them for a heap
  // collection's finalizers. The garbage of a local collection is known only to the caller.
  add(zone.barrier_watchers, 1);
  close_barrier_window();
}

void stop_watching_barriers(Zone& zone) {
  reopen_barrier_window();
  subtract(zone.barrier_watchers, 1);
}

}  // namespace libauto
