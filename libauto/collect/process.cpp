#include "libauto/collect/process.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "libauto/collect/exit.h"
#include "libauto/collect/marker_threads.h"
#include "libauto/collect/mutators.h"
#include "libauto/heap/store_log.h"
#include "libauto/os/cgroup.h"
#include "libauto/os/environment.h"
#include "libauto/os/log.h"
#include "libauto/os/modules.h"
#include "libauto/os/x86_64/processor.h"
#include "libauto/references/allocation_log.h"
#include "libauto/references/types.h"

namespace libauto {

constinit Monitor zones_monitor("zones");

namespace {

constexpr std::size_t kDefaultThresholdBytes = 2 * kMiB;
// A quarantine is to say where a freed block came from, so it turns the allocation log on.
constexpr unsigned kLogDepthForQuarantine = 4;

bool started;
std::uint64_t quarantine_bytes;
bool has_arena;
std::uint32_t zone_count;

// Visits the monitors that fork() takes, in the order in which they may be taken. The forking
// thread takes the data monitors outside a Busy section. That is safe because it holds the pause
// gate, so no pause can park it.
void for_each_own_monitor(FunctionRef<void(Monitor&)> visit) {
  for_each_zone([&](Zone& zone) { visit(zone.scheduler.monitor); });
  visit(pause_gate);
  visit(thread_registry);
  for_each_zone([&](Zone& zone) {
    visit(zone.references.monitor);
    visit(zone.classes.monitor);
    visit(zone.mark_pool.monitor);
    visit(zone.space.monitor);
  });
  for (Monitor* monitor : {&helpers_monitor, &types_monitor, &log_monitor, &sites_monitor,
                           &arena_monitor, &metadata_monitor}) {
    visit(*monitor);
  }
}

void before_fork() {
  current_thread();
  zones_monitor.enter();
  for_each_own_monitor([](Monitor& monitor) { monitor.enter(); });
}

void after_fork() {
  // The gate opens last, or a pause could park this thread with a data monitor that it needs.
  for_each_own_monitor([](Monitor& monitor) {
    if (&monitor != &pause_gate) monitor.leave();
  });
  pause_gate.leave();
  zones_monitor.leave();
}

// A fork may catch another thread anywhere outside a monitor: half way through an allocation, an
// escape or a local collection. Making all of that thread's blocks global mends each of those.
void forget_thread_in_child(Thread& thread) {
  // In the child, the C library reuses or unmaps the thread's stack and static storage, so we drop
  // the roots and weak slots there. The main thread's stack stays. We know that thread because its
  // storage is not at the top of its stack.
  const Range storage =
      static_thread_storage(thread.pthread, published.thread_storage.static_bytes);
  const bool is_main = thread.stack_end != storage.begin;
  for_each_zone([&](Zone& zone) {
    forget_mutator_in_child(zone, thread);
    const DataLock lock(zone.references.monitor);
    if (!is_main) zone.references.forget_memory({thread.stack_begin, storage.end});
  });
  hand_on_log_page(thread);
}

void after_fork_in_child() {
  const auto parent_id = static_cast<std::uint32_t>(std::exchange(this_thread->os_id, gettid()));
  pass_monitors_to_child(parent_id, this_thread->os_id);
  after_fork();
  stop_log_file_in_child();
  hand_on_log_page(*this_thread);
  forget_helpers_in_child();
  keep_only_this_thread(&forget_thread_in_child);
  for_each_zone([](Zone& zone) { zone.scheduler.forget_other_threads_in_child(); });
}

void on_thread_exit(Thread& thread) {
  leave_all_zones(thread);
  hand_on_log_page(thread);
}

void start_log_from_environment() {
  const char* path = text_from_environment("AUTO_ALLOC_LOG_FILE");
  std::uint64_t depth = level_from_environment("AUTO_ALLOC_LOG");
  if (depth == 0 && quarantine_bytes != 0) depth = kLogDepthForQuarantine;
  if (depth != 0 || path != nullptr) {
    set_log_depth(std::clamp<std::uint64_t>(number_from_environment("AUTO_ALLOC_LOG_DEPTH", depth),
                                            1, format::kMaxSiteDepth));
  }
  if (path != nullptr && !set_log_file(path)) {
    log_line("cannot open AUTO_ALLOC_LOG_FILE %s: %m", path);
  }
  std::atexit(flush_log_file);
  if (flag_from_environment("AUTO_STORE_LOG")) {
    set_store_log_depth(std::clamp<std::uint64_t>(
        number_from_environment("AUTO_STORE_LOG_DEPTH", format::kUsualStoreLogDepth), 1,
        format::kMaxSiteDepth));
  }
}

auto_log_mask_t log_mask_from_environment() {
  const std::pair<const char*, auto_log_mask_t> topics[] = {
      {"AUTO_LOG_ALL", AUTO_LOG_ALL},         {"AUTO_LOG_COLLECTIONS", AUTO_LOG_COLLECTIONS},
      {"AUTO_LOG_TIMINGS", AUTO_LOG_TIMINGS}, {"AUTO_LOG_REGIONS", AUTO_LOG_REGIONS},
      {"AUTO_LOG_UNUSUAL", AUTO_LOG_UNUSUAL}, {"AUTO_LOG_WEAK", AUTO_LOG_WEAK}};
  auto_log_mask_t mask = AUTO_LOG_NONE;
  for (const auto& [name, topic] : topics) mask |= flag_from_environment(name) ? topic : 0;
  return mask;
}

WriteTracking page_tracking_from_environment() {
  constexpr char kName[] = "AUTO_TRACK_PAGES";
  if (text_from_environment(kName) == nullptr) return WriteTracking::kPages;
  return flag_from_environment(kName) ? WriteTracking::kPagesAlways : WriteTracking::kNone;
}

void configure_from_environment(Zone& zone) {
  Settings& settings = zone.settings;
  settings.stress_interval = level_from_environment("AUTO_STRESS");
  if (settings.stress_interval != 0) zone.flags |= format::kStress;
  if (flag_from_environment("AUTO_PLAIN_STORES")) zone.flags |= format::kPlain;
  if (flag_from_environment("AUTO_CHECK")) zone.flags |= format::kChecking;
  settings.aborts_on_resurrection = flag_from_environment("AUTO_RESURRECTION_ABORT", true);
  settings.logs_retain_counts = flag_from_environment("AUTO_REFERENCE_COUNT_LOGGING");
  settings.exhaustive_limit =
      number_from_environment("AUTO_EXHAUSTIVE_COLLECTION_LIMIT", settings.exhaustive_limit);
  settings.duty_cycle_percent =
      number_from_environment("AUTO_DUTY_CYCLE", settings.duty_cycle_percent);

  if (zone.has(format::kPlain)) {
    settings.write_tracking = page_tracking_from_environment();
    settings.roots = {.module_data = true, .thread_storage = true};
  }
  zone.space.exempts_all_cards = !zone.has_barriers();
  zone.has_local_blocks = zone.has_barriers() && flag_from_environment("AUTO_USE_TLC", true);
  zone.heap_limit_bytes = number_from_environment("AUTO_HEAP_LIMIT", 0);
  zone.quarantine_bytes = quarantine_bytes;
  zone.space.guards_large_blocks = flag_from_environment("AUTO_USE_GUARDS");
  zone.space.poisons = zone.has(format::kStress) ||
                       flag_from_environment("AUTO_DIRTY_ALL_DELETED") ||
                       flag_from_environment("MallocScribble");
  // Barriers, poison and a quarantine each need work at a free, so its cell is not reused at once.
  if (!zone.has_barriers() && !zone.space.poisons && quarantine_bytes == 0) {
    zone.flags |= format::kRecycles;
  }

  zone.control.version = sizeof zone.control;
  zone.control.log = log_mask_from_environment();
  zone.control.disable_generational = flag_from_environment("AUTO_DISABLE_GENERATIONAL");
  zone.control.collection_threshold =
      number_from_environment("AUTO_COLLECTION_THRESHOLD", kDefaultThresholdBytes);
  zone.control.full_vs_gen_frequency = number_from_environment("AUTO_COLLECTION_RATIO", 10);
}

}  // namespace

bool collector_has_started() { return load(started); }

void start_collector() {
  if (collector_has_started()) return;
  const Lock lock(zones_monitor);
  if (started) return;
  for (Monitor* monitor :
       {&zones_monitor, &pause_gate, &thread_registry, &helpers_monitor, &types_monitor,
        &log_monitor, &sites_monitor, &arena_monitor, &metadata_monitor}) {
    monitor->add_to_pool();
  }
  const std::uint64_t signal = number_from_environment("AUTO_STOP_SIGNAL", published.stop_signal);
  if (!choose_stop_signal(signal)) {
    log_line("ignoring AUTO_STOP_SIGNAL=%lu: that signal cannot stop threads", signal);
  }
  quarantine_bytes = number_from_environment("AUTO_QUARANTINE", 0);
  find_own_cgroup();
  find_program_and_loader();
  initialize_threads(on_thread_exit);
  has_arena = set_up_arena();
  pthread_atfork(before_fork, after_fork, after_fork_in_child);
  // Pairs with the load in collector_has_started(), whose callers then take no lock.
  publish(started, true);
  start_log_from_environment();
}

Zone* create_zone(const char* name, std::uint32_t flags) {
  start_collector();
  if (!has_arena) {
    log_line("cannot reserve address space for a heap: is `ulimit -v` too low?");
    return nullptr;
  }
  Zone* zone = nullptr;
  {
    const Lock lock(zones_monitor);
    if (zone_count == format::kMaxZones) return nullptr;
    if (zone_count == 0) install_stop_signal();
    format::ZoneRecord record{
        .number = ++zone_count, .flags = flags, .marked_life = format::kMarkedEven};
    std::snprintf(record.name, sizeof record.name, "%s", name != nullptr ? name : "unnamed");
    zone = make_metadata<Zone>(record);
    configure_from_environment(*zone);
    // Pairs with the loads in zone_numbered() and auto_zone(): the zone is configured by then.
    publish(published.zones[zone->number - 1], address_of(zone));
  }
  mutator_for(*zone);
  renew_exit_hook();
  return zone;
}

}  // namespace libauto
