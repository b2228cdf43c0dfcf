// Entry points: asking for collections.
#include "libauto/collect/finalization.h"
#include "libauto/collect/local_collector.h"
#include "libauto/collect/mutators.h"
#include "libauto/os/log.h"
#include "libauto/os/x86_64/entry_points.h"

using namespace libauto;
using format::SavedRegisters;

namespace {

constexpr std::size_t kLocalBytesWorthCollecting = 4 * kKiB;

void collect_if_needed(Zone& zone) {
  if (Mutator* mutator = find_mutator(zone)) {
    bool has_enough_locals = false;
    {
      const Busy busy(mutator->thread, format::kUpdatingTables);
      report_to_policy(*mutator);
      has_enough_locals = mutator->nursery.allocated_bytes >=
                          mutator->cache.bytes_left_in_runs() + kLocalBytesWorthCollecting;
    }
    if (has_enough_locals) collect_locally(*mutator, LocalCollection::kRequested);
  }
  if (const Request request = zone.scheduler.poll(); request != Request::kNone) {
    zone.scheduler.enqueue(request, true);
  }
}

void collect(Zone& zone, auto_zone_options_t options) {
  const auto mode = options & AUTO_ZONE_COLLECT_GLOBAL_COLLECTION_MODE_MASK;
  if (mode > AUTO_ZONE_COLLECT_GLOBAL_MODE_MAX) {
    return log_line("auto_zone_collect: %ld is no collection mode", mode);
  }
  if ((options & ~AUTO_ZONE_COLLECT_COALESCE) == 0) return collect_if_needed(zone);
  Mutator* mutator = find_mutator(zone);
  if ((options & AUTO_ZONE_COLLECT_LOCAL_COLLECTION) != 0 && mutator != nullptr) {
    collect_locally(*mutator, LocalCollection::kRequested);
  }
  if (mode != 0) {
    zone.scheduler.enqueue(static_cast<Request>(mode), (options & AUTO_ZONE_COLLECT_COALESCE) != 0);
  }
}

}  // namespace

extern "C" {

[[gnu::used]] void libauto_collect(const SavedRegisters* caller, auto_zone_t* handle,
                                   auto_collection_mode_t mode) {
  const Frozen frozen(caller);
  Zone& zone = zone_of(handle);
  if (mode == 0 || (mode & AUTO_COLLECT_IF_NEEDED) != 0) return collect_if_needed(zone);
  const auto request = static_cast<Request>(1 + (mode & AUTO_COLLECT_EXHAUSTIVE_COLLECTION));
  if ((mode & AUTO_COLLECT_SYNCHRONOUS) == 0) return zone.scheduler.enqueue(request, false);
  zone.scheduler.collect_and_wait(request);
}

[[gnu::used]] void libauto_zone_collect(const SavedRegisters* caller, auto_zone_t* zone,
                                        auto_zone_options_t options) {
  const Frozen frozen(caller);
  collect(zone_of(zone), options);
}

[[gnu::used]] void libauto_collect_and_notify(const SavedRegisters* caller, auto_zone_t* zone,
                                              auto_zone_options_t options,
                                              auto_zone_callback_t completion, void* context) {
  const Frozen frozen(caller);
  collect(zone_of(zone), options);
  if (completion != nullptr) zone_of(zone).scheduler.enqueue_callback(completion, context);
}
}

LIBAUTO_ENTRY_SAVING_REGISTERS(auto_collect, libauto_collect);
LIBAUTO_ENTRY_SAVING_REGISTERS(auto_zone_collect, libauto_zone_collect);
LIBAUTO_ENTRY_SAVING_REGISTERS(auto_zone_collect_and_notify, libauto_collect_and_notify);

void auto_zone_add_external_bytes(auto_zone_t* handle, ptrdiff_t bytes) {
  Zone& zone = zone_of(handle);
  // We collect first. The new bytes are alive, and would only make that collection count them.
  if (bytes > 0) zone.scheduler.catch_up_if_due();
  zone.policy.outside.report(bytes, this_thread->program_code_depth != 0);
}

void auto_collect_multithreaded(auto_zone_t* zone) { zone_of(zone).scheduler.start_thread(); }

void auto_zone_reap_all_local_blocks(auto_zone_t* zone) {
  if (Mutator* mutator = find_mutator(zone_of(zone))) {
    collect_locally(*mutator, LocalCollection::kReap);
  }
}

void auto_collector_disable(auto_zone_t* zone) { zone_of(zone).scheduler.disable(); }
void auto_collector_reenable(auto_zone_t* zone) { zone_of(zone).scheduler.reenable(); }
boolean_t auto_zone_is_enabled(auto_zone_t* zone) { return peek(zone_of(zone).disable_count) == 0; }

boolean_t auto_zone_is_collecting(auto_zone_t* zone) {
  return zone_of(zone).scheduler.is_collecting();
}

void auto_zone_register_resource_tracker(auto_zone_t* zone, const char* description,
                                         boolean_t (*should_collect)(void* context),
                                         void* context) {
  if (description == nullptr || should_collect == nullptr) {
    return log_line("a resource tracker needs a description and a function");
  }
  zone_of(zone).scheduler.add_tracker(description, should_collect, context);
}

void auto_zone_unregister_resource_tracker(auto_zone_t* zone, const char* description) {
  if (description != nullptr) zone_of(zone).scheduler.remove_tracker(description);
}

void auto_zone_defer_finalizers(auto_zone_t* zone, boolean_t defer) {
  poke(zone_of(zone).defers_finalizers, defer != 0);
}

size_t auto_zone_run_finalizers(auto_zone_t* zone) { return run_due_finalizers(zone_of(zone)); }

void auto_zone_compact(auto_zone_t* handle, auto_zone_compact_options_t /*options*/,
                       auto_zone_callback_t completion, void* context) {
  Zone& zone = zone_of(handle);
  zone.statistics.record_sweep();
  trim_arena(zone.number, 0);
  if (completion != nullptr) completion(context);
}

void auto_zone_disable_compaction(auto_zone_t* /*zone*/) {}
void auto_zone_set_compaction_observer(auto_zone_t* /*zone*/, void* /*block*/,
                                       auto_zone_callback_t /*observer*/, void* /*context*/) {}
