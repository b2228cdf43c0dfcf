#include "libauto/collect/mutators.h"

#include "libauto/heap/cards.h"
#include "libauto/heap/states.h"
#include "libauto/os/assertions.h"
#include "libauto/os/log.h"

namespace libauto {

[[gnu::tls_model("initial-exec")]] constinit thread_local RecentZone recent_zone{};

Mutator& join_zone(Zone& zone, bool complain) {
  Thread& thread = current_thread();
  // A thread that was away has not left its zones.
  if (Mutator* kept = thread.mutators[zone.number]) return *kept;
  if (complain && thread.role == format::Role::kProgram) {
    log_line("thread %lu uses zone \"%s\" without auto_zone_register_thread: registering it now",
             thread.os_id, zone.name);
    auto_zone_thread_registration_error();
  }
  unblock_stop_signal();
  const Lock lock(thread_registry);
  Mutator& mutator = *make_metadata<Mutator>(zone, thread);
  choose_birth(mutator);
  thread.mutators[zone.number] = &mutator;
  add(zone.policy.thread_count, 1);
  publish(thread.condemned[zone.number - 1], address_of(&mutator.condemned_record));
  publish(thread.zone_mask, thread.zone_mask | zone.thread_mask());
  return mutator;
}

void leave_zone(Zone& zone, Thread& thread) {
  LIBAUTO_ASSERT(&thread == this_thread);
  Mutator* mutator = thread.mutators[zone.number];
  if (mutator == nullptr) return;
  const Lock lock(thread_registry);
  const Busy busy(current_thread(), format::kUpdatingTables);
  retire(*mutator);
  publish(thread.zone_mask, thread.zone_mask & ~zone.thread_mask());
  publish(thread.condemned[zone.number - 1], 0);
  thread.mutators[zone.number] = nullptr;
  recent_zone = {};
  subtract(zone.policy.thread_count, 1);
  if (mutator->marker != nullptr) destroy_metadata(mutator->marker);
  destroy_metadata(mutator);
}

void leave_all_zones(Thread& thread) {
  for_each_zone([&](Zone& zone) { leave_zone(zone, thread); });
}

// The fork may have caught the thread changing its lists of spans. So we find its spans by their
// owner field, and leave its Mutator unfreed.
void forget_mutator_in_child(Zone& zone, Thread& thread) {
  if (thread.mutators[zone.number] == nullptr) return;
  --zone.policy.thread_count;
  for_each_span(zone.number, [&](PageNumber span) {
    if (span_record(span).owner != address_of(&thread)) return;
    if (zone.has_barriers()) end_exemption(span_range(span));
    relabel(span, {format::kLocal, format::kYoung}, {format::kLocalTraced, format::kYoung},
            Neighbours::kQuiet);
    zone.space.give_back(span);
  });
}

void report_to_policy(Mutator& mutator) {
  const Busy busy(current_thread(), format::kUpdatingTables);
  Policy& policy = mutator.zone.policy;
  if (mutator.unreported_bytes != 0 || mutator.unreported_freed_bytes != 0) {
    policy.report(std::exchange(mutator.unreported_bytes, 0),
                  std::exchange(mutator.unreported_freed_bytes, 0));
  }
  if (mutator.unreported_retained_bytes != 0) {
    policy.report_retained(std::exchange(mutator.unreported_retained_bytes, 0));
  }
  if (mutator.unreported_cards != 0)
    policy.report_cards(std::exchange(mutator.unreported_cards, 0));
  if (const std::size_t objects = std::exchange(mutator.cache.granted_objects, 0)) {
    policy.outside.report_owners(objects);
  }
}

void retire(Mutator& mutator) {
  LIBAUTO_ASSERT(may_use_state_of(mutator.thread));
  Zone& zone = mutator.zone;
  const Life life = zone.global_life();
  mutator.freed_cells.give_back(zone.space);
  poke(mutator.thread.freed_size_classes, 0);
  mutator.cache.give_all_back([&](PageNumber span) {
    const Tally tally =
        relabel(span, {format::kLocal, life}, {format::kLocalTraced, life}, Neighbours::kBusy);
    mutator.unreported_bytes += (tally.first + tally.second) * span_cell_bytes(span);
  });
  mutator.enlivened.flush(zone.mark_pool);
  report_to_policy(mutator);
  mutator.nursery.emptied();
  choose_birth(mutator);
}

void retire_all(Zone& zone, const WorldStopped&) {
  // This includes threads that ended without leaving the zone, since their spans must be swept too.
  for_each_thread([&](const Thread& thread) {
    if (Mutator* mutator = thread.mutators[zone.number]) retire(*mutator);
  });
}

void end_local_blocks(Mutator& caller) {
  Zone& zone = caller.zone;
  // This only chooses who stops the world. The other threads see the change when they are resumed.
  if (peek(zone.has_local_blocks) && compare_and_swap(zone.has_local_blocks, true, false)) {
    with_world_stopped(zone.thread_mask(), kForever,
                       [&](const WorldStopped& world) { retire_all(zone, world); });
  }
  // Another thread's pause may be yet to come.
  const Busy busy(caller.thread, format::kUpdatingTables);
  if (caller.cache.birth() == format::kLocal) retire(caller);
}

void choose_birth(Mutator& mutator) {
  const Zone& zone = mutator.zone;
  mutator.cache.set_birth(peek(zone.has_local_blocks) ? format::kLocal : zone.global_life());
}

ProgramCode::ProgramCode(Zone& zone) {
  LIBAUTO_ASSERT(!is_inside_collector());
  Thread& thread = mutator_for(zone).thread;
  outer_depth_ = thread.program_code_depth;
  poke(thread.program_code_depth, outer_depth_ + 1);
}

ProgramCode::~ProgramCode() {
  poke(this_thread->program_code_depth, outer_depth_);
  if (this_thread->program_code_depth == 0 && this_thread->role == format::Role::kCollector) {
    leave_all_zones(*this_thread);
  }
}

}  // namespace libauto
