// Puts into words what libauto's records say that each registered thread is doing.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "debugger/heap/libauto/libauto_heap.h"

namespace inspector::auto_heap {
namespace {

std::string state_of(const format::ThreadRecord& record, const Collector& collector) {
  if (record.stop_state == format::kParked) return "parked";
  if (record.stop_state == format::kAway || record.stop_state == format::kAwayInPause) {
    return "away from the heap";
  }
  if (record.waiting_for != 0) return record.waits_for_notification != 0 ? "waiting" : "blocked";
  if (record.os_id == collector.published().stopping_thread) {
    // Checkpoints and the calls that inspect their own process stop threads too.
    const auto is_paused = [](const ZoneTables& zone) {
      return zone.record.phase == format::Phase::kPaused;
    };
    return std::ranges::any_of(collector.zones(), is_paused) ? "collecting" : "stopping threads";
  }
  constexpr const char* kActivities[] = {"running", "allocating", "in a barrier",
                                         "collecting locally", "updating tables"};
  if (record.activity >= std::size(kActivities)) return "unknown";
  const bool is_late =
      record.stop_state == format::kStopRequested && record.activity == format::kIdle;
  return is_late ? "asked to stop" : kActivities[record.activity];
}

// What the thread is doing, if a finalizer that it runs has kept other threads waiting.
std::optional<std::string> stall_of(const ThreadEntry& thread, const LibautoHeap& heap) {
  for (const ZoneTables& zone : heap.collector().zones()) {
    const format::ZoneRecord& record = zone.record;
    if (record.finalizer_is_stalled == 0 || record.finalizing_thread != thread.address) continue;
    const BlockId object = heap.find(thread.record.finalizing_block);
    if (object == kNoBlock) return "blocked in a callback";
    const std::optional<RegisteredType> type = heap.registered_type(object);
    return fmt::format("blocked in destructor of {} {}", type ? type->name : "object",
                       hex(thread.record.finalizing_block));
  }
  return std::nullopt;
}

std::optional<ThreadActivity::Wait> wait_of(const format::ThreadRecord& record,
                                            const LibautoHeap& heap) {
  for (const auto& [address, monitor] : heap.collector().monitors()) {
    if (address != record.waiting_for) continue;
    // In a container, the id that the collector has recorded is not the one that the target shows.
    const std::uint64_t recorded = monitor.owner & format::kOwnerMask;
    const KnownThread* owner = recorded != 0 ? heap.thread_with_recorded_id(recorded) : nullptr;
    return ThreadActivity::Wait{bounded_name(monitor.name),
                                owner != nullptr ? owner->thread.os_id : recorded, monitor.count,
                                record.waits_for_notification != 0};
  }
  return std::nullopt;
}

}  // namespace

std::vector<ThreadActivity> LibautoHeap::thread_activities(
    std::optional<std::uint32_t> zone) const {
  std::unordered_map<Address, ThreadActivity::LocalBlocks> local_by_record;
  for (const Span& span : blocks_.spans()) {
    if (span.owner == 0 || span.zone != zone.value_or(span.zone)) continue;
    ThreadActivity::LocalBlocks& local = local_by_record[span.owner];
    blocks_.for_each(span.first_id, span.block_count, [&](const Cell& cell) {
      local.count += cell.is_local();
      local.bytes += cell.is_local() ? span.cell_bytes : 0;
    });
  }

  std::vector<ThreadActivity> activities;
  for (const KnownThread& known : threads_) {
    if (known.entry == nullptr) continue;
    const format::ThreadRecord& record = known.entry->record;
    ThreadActivity activity{
        .os_id = known.thread.os_id,
        .thread_pointer = known.thread_pointer(),
        .state = stall_of(*known.entry, *this).value_or(state_of(record, collector_)),
        .wait = wait_of(record, *this)};
    for (const ZoneTables& tables : collector_.zones()) {
      if ((record.zone_mask & tables.bit()) == 0) continue;
      activity.zones.push_back(tables.name);
      activity.is_enlivening |=
          tables.record.phase == format::Phase::kMarking && !known.thread.belongs_to_collector;
      if (!tables.is_plain()) activity.local = local_by_record[known.entry->address];
    }
    activities.push_back(std::move(activity));
  }
  return activities;
}

}  // namespace inspector::auto_heap
