#include "libauto/collect/local_collector.h"

#include "libauto/collect/barrier.h"
#include "libauto/collect/checker.h"
#include "libauto/collect/finalization.h"
#include "libauto/collect/local_tracer.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/roots.h"
#include "libauto/collect/watches.h"
#include "libauto/heap/states.h"
#include "libauto/threads/thread_roots.h"

namespace libauto {
namespace {

// Returns the bytes that it reached. Clears `complete` if it may have missed some.
std::size_t trace_from_stack(Mutator& mutator, bool& complete) {
  std::size_t bytes = 0;
  mutator.nursery.stack_bytes = 0;
  for_each_root_range(mutator.thread, false, [&](Range range) {
    mutator.nursery.stack_bytes += range.size();
    LocalTracer<LocalTrace::kMark> tracer(mutator);
    tracer.scan({round_up(range.begin, kWordBytes), round_down(range.end, kWordBytes)});
    complete = tracer.drain() && complete;
    bytes += tracer.bytes();
  });
  return bytes;
}

Vector<Address> find_dead_objects(Mutator& mutator) {
  Vector<Address> objects;
  mutator.cache.for_each_used_span([&](PageNumber span) {
    if (!holds_objects(span_record(span).bin)) return;
    for_each_used_cell(span, [&](const Cell& cell) {
      if (cell.life() == format::kLocal && has_finalizer(mutator.zone, cell)) {
        objects.push_back(cell.address);
      }
    });
  });
  return objects;
}

void condemn_all_dead(Mutator& mutator) {
  mutator.cache.for_each_used_span([&](PageNumber span) {
    for_each_used_cell(span, [&](const Cell& cell) {
      if (cell.life() != format::kLocal) return;
      mutator.condemned.add(cell.address);
      poke(*cell.state, with_life(*cell.state, format::kCondemned));
    });
  });
}

// What one collection goes by, and what it has found.
struct Outcome {
  format::Ending ending;
  Census freed;
  Watches dead_watches = 0;
};

void sweep(Mutator& mutator, bool promote, Outcome& outcome) {
  Zone& zone = mutator.zone;
  const Life survivor = promote ? zone.global_life() : format::kLocal;
  std::size_t surviving_bytes = 0;
  mutator.cache.recycle([&](PageNumber span) -> ThreadCache::Swept {
    const std::size_t held =
        zone.space.prepare_to_free(span, format::kLocal, format::kLocal, outcome.ending);
    const Tally tally = relabel(span, {format::kLocal, format::kFree},
                                {format::kLocalTraced, survivor}, Neighbours::kBusy);
    if (promote && tally.second != 0) end_exemption(span_range(span));
    outcome.freed.blocks += held + tally.first;
    outcome.freed.bytes += (held + tally.first) * span_cell_bytes(span);
    surviving_bytes += tally.second * span_cell_bytes(span);
    return {tally.used, !promote && tally.second != 0};
  });
  zone.space.release_from_quarantine();
  if (promote) mutator.unreported_bytes += surviving_bytes;
  mutator.nursery.collected(surviving_bytes, promote);
}

[[noreturn]] void give_up_and_abort(Mutator& mutator, MissedBlock missed) {
  mutator.cache.for_each_used_span([](PageNumber span) {
    relabel(span, {format::kLocalTraced, format::kLocal}, {}, Neighbours::kQuiet);
  });
  end_busy(mutator.thread);
  abort_for(mutator.zone, "local", missed);
}

// `world` is null unless the zone is in checking mode.
void trace_and_sweep(Mutator& mutator, LocalCollection kind, const WorldStopped* world,
                     Outcome& outcome) {
  Zone& zone = mutator.zone;
  const Busy busy(mutator.thread, format::kCollectingLocally);
  if (mutator.cache.birth() != format::kLocal) return;
  // If the thread is running on another stack, we cannot tell which part of its own is live. We
  // then make its blocks global instead of collecting them.
  bool complete = peek(zone.has_local_blocks) && is_on_own_stack(mutator.thread);
  const std::size_t surviving_bytes =
      complete && kind != LocalCollection::kReap ? trace_from_stack(mutator, complete) : 0;
  if (!complete) return retire(mutator);
  if (world != nullptr) {
    if (const auto missed = check_local_trace(mutator, *world)) give_up_and_abort(mutator, *missed);
  }

  const Vector<Address> dead_objects = find_dead_objects(mutator);
  const bool leaves_objects = kind == LocalCollection::kAutomatic ||
                              (kind == LocalCollection::kRequested && defers_finalizers(zone));
  if (leaves_objects) {
    for (const Address address : dead_objects) {
      const Cell object = find_block(zone, address);
      if (is_local(object.life())) escape(mutator, object);
    }
  }
  outcome.dead_watches = watches_where(zone, [&](const Cell& block) {
    return block.life() == format::kLocal &&
           peek(block.span().owner) == address_of(&mutator.thread);
  });
  // Finalizers and debuggers may look at any of the garbage, so it is freed after they have.
  if (outcome.dead_watches != 0 || (!leaves_objects && !dead_objects.empty())) {
    condemn_all_dead(mutator);
  }
  sweep(mutator, mutator.nursery.should_promote(surviving_bytes, zone.policy.local_share_bytes()),
        outcome);
}

}  // namespace

void collect_locally(Mutator& mutator, LocalCollection kind) {
  Zone& zone = mutator.zone;
  if (mutator.cache.birth() != format::kLocal || !mutator.condemned.empty()) return;
  Outcome outcome{{.number = static_cast<std::uint32_t>(peek(zone.local_collections) + 1),
                   .thread = current_os_id(),
                   .kind = format::EventKind::kLocalCollection}};
  run_frozen([&] {
    const auto checked = [&](const WorldStopped& world) {
      zone.references.forget_unloaded_modules();
      const bool can_check = find_stacks(zone, world) == Stacks::kKnown;
      trace_and_sweep(mutator, kind, can_check ? &world : nullptr, outcome);
    };
    if (kind == LocalCollection::kReap || !zone.has(format::kChecking) ||
        !with_world_stopped(zone.thread_mask(), kForever, checked)) {
      trace_and_sweep(mutator, kind, nullptr, outcome);
    }
    report_deaths(outcome.dead_watches, outcome.ending);
  });
  Census& freed = outcome.freed;
  if (!mutator.condemned.empty()) finalize_condemned(mutator, outcome.ending, freed);
  zone.policy.report_freed_locally(freed.bytes);
  zone.statistics.record_local(freed.blocks, freed.bytes);
}

}  // namespace libauto
