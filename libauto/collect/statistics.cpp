#include "libauto/collect/statistics.h"

#include <algorithm>

#include "libauto/collect/zone.h"
#include "libauto/os/log.h"

namespace libauto {
namespace {

using Duration = auto_date_t auto_collection_durations_t::*;

void record_duration(auto_statistics_t& figures, Duration field, Nanoseconds time) {
  const int kind = figures.last_collection_was_generational;
  const auto_date_t microseconds = (time + kMicrosecond - 1) / kMicrosecond;
  figures.last[kind].*field = microseconds;
  figures.total[kind].*field += microseconds;
  figures.maximum[kind].*field = std::max(figures.maximum[kind].*field, microseconds);
}

const char* name_of(Collection collection) {
  if (collection == Collection::kGenerational) return "generational";
  return collection == Collection::kFull ? "full" : "concurrent full";
}

double milliseconds(Nanoseconds time) { return static_cast<double>(time) / kMillisecond; }

}  // namespace

void Statistics::record(const CycleReport& report) {
  const Nanoseconds total = now() - report.start;
  const bool generational = report.collection == Collection::kGenerational;
  {
    const DataLock lock(zone_.space.monitor);
    figures_.last_collection_was_generational = generational;
    ++figures_.num_collections[generational];
    add(generational ? zone_.generational_collections : zone_.full_collections, 1);
    zone_.longest_pause_nanoseconds =
        std::max(zone_.longest_pause_nanoseconds, report.longest_pause);
    record_duration(figures_, &auto_collection_durations_t::total_duration, total);
    record_duration(figures_, &auto_collection_durations_t::scan_duration, report.marking);
    record_duration(figures_, &auto_collection_durations_t::enlivening_duration, report.last_pause);
    record_duration(figures_, &auto_collection_durations_t::finalize_duration, report.finalizing);
    sweep_is_recorded_ = false;
  }
  if (zone_.logs(AUTO_LOG_COLLECTIONS)) {
    log_line("%s: %s collection marked %zu KiB of %lu KiB", zone_.name, name_of(report.collection),
             report.marked_bytes / kKiB, peek(zone_.span_bytes) / kKiB);
  }
  if (zone_.logs(AUTO_LOG_TIMINGS)) {
    log_line("%s: %.3f ms in all: marking %.3f, longest pause %.3f, finalizing %.3f", zone_.name,
             milliseconds(total), milliseconds(report.marking), milliseconds(report.longest_pause),
             milliseconds(report.finalizing));
  }
  if (zone_.logs(AUTO_LOG_WEAK)) {
    log_line("%s: cleared %zu weak slots", zone_.name, report.cleared_weak_slots);
  }
  if (zone_.logs(AUTO_LOG_REGIONS) && zone_.space.peak_span_bytes() > logged_peak_bytes_) {
    logged_peak_bytes_ = zone_.space.peak_span_bytes();
    log_line("%s: the heap has grown to %zu KiB", zone_.name, logged_peak_bytes_ / kKiB);
  }
}

SweepTotals Statistics::record_sweep() {
  const Nanoseconds start = now();
  zone_.space.finish_sweeping();
  const DataLock lock(zone_.space.monitor);
  const SweepTotals totals = zone_.space.finish_sweeping();
  if (sweep_is_recorded_ || zone_.current_phase() == format::Phase::kFinalizing) return totals;
  sweep_is_recorded_ = true;
  const int kind = figures_.last_collection_was_generational;
  figures_.bytes_in_use_after_last_collection[kind] = totals.kept_bytes;
  figures_.bytes_allocated_after_last_collection[kind] = zone_.span_bytes;
  figures_.bytes_freed_during_last_collection[kind] = totals.freed_bytes;
  std::size_t& most = figures_.malloc_statistics.max_size_in_use;
  most = std::max(most, totals.kept_bytes + totals.freed_bytes);
  record_duration(figures_, &auto_collection_durations_t::reclaim_duration, now() - start);
  return totals;
}

void Statistics::record_local(std::size_t freed_blocks, std::size_t freed_bytes) {
  add(zone_.local_collections, 1);
  {
    const DataLock lock(zone_.space.monitor);
    figures_.thread_blocks_recovered_total += freed_blocks;
    figures_.thread_bytes_recovered_total += freed_bytes;
  }
  if (zone_.logs(AUTO_LOG_COLLECTIONS)) {
    log_line("%s: local collection freed %zu blocks, %zu KiB", zone_.name, freed_blocks,
             freed_bytes / kKiB);
  }
}

auto_statistics_t Statistics::read() {
  record_sweep();
  const Census census = zone_.space.take_census();
  const DataLock lock(zone_.space.monitor);
  malloc_statistics_t& heap = figures_.malloc_statistics;
  heap = {static_cast<unsigned>(census.blocks), census.bytes,
          std::max(heap.max_size_in_use, census.bytes), zone_.span_bytes};
  figures_.thread_collections_total = peek(zone_.local_collections);
  return figures_;
}

}  // namespace libauto
