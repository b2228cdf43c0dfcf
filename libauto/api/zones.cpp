// Entry points: making zones, and their settings and those of the process.
#include "libauto/collect/mutators.h"
#include "libauto/collect/process.h"
#include "libauto/os/log.h"
#include "libauto/references/allocation_log.h"

using namespace libauto;

namespace {

constexpr std::uint32_t kPublicFlags =
    AUTO_ZONE_PLAIN_STORES | AUTO_ZONE_CHECKING | AUTO_ZONE_STRESS;
static_assert(kPublicFlags == (format::kPlain | format::kChecking | format::kStress));

// Under zones_monitor.
auto_zone_t* default_zone;
std::uint32_t default_flags = AUTO_ZONE_PLAIN_STORES;

}  // namespace

auto_zone_t* auto_zone_create(const char* name) { return auto_zone_create_with_flags(name, 0); }

auto_zone_t* auto_zone_create_with_flags(const char* name, uint32_t flags) {
  if ((flags & ~kPublicFlags) != 0) {
    log_line("auto_zone_create_with_flags: unknown flags %#x", flags & ~kPublicFlags);
    return nullptr;
  }
  Zone* zone = create_zone(name, flags);
  return zone != nullptr ? zone->handle() : nullptr;
}

uint32_t auto_zone_get_flags(auto_zone_t* zone) { return peek(zone_of(zone).flags) & kPublicFlags; }

auto_zone_t* auto_zone() { return pointer_to<auto_zone_t>(load(published.zones[0])); }

auto_zone_t* auto_zone_from_pointer(void* pointer) {
  Zone* zone = zone_numbered(zone_number_at(address_of(pointer)));
  return zone != nullptr && find_block(*zone, address_of(pointer)) ? zone->handle() : nullptr;
}

auto_zone_t* auto_default_zone() {
  // Pairs with the publish below: the zone is complete by then.
  if (auto_zone_t* zone = load(default_zone)) return zone;
  const Lock lock(zones_monitor);
  if (default_zone == nullptr) {
    publish(default_zone, auto_zone_create_with_flags("default", default_flags));
  }
  return default_zone;
}

boolean_t auto_set_default_zone_flags(uint32_t flags) {
  const Lock lock(zones_monitor);
  if (default_zone == nullptr && (flags & ~kPublicFlags) == 0) default_flags = flags;
  return default_flags == flags;
}

void auto_zone_set_heap_limit(auto_zone_t* zone, size_t bytes) {
  poke(zone_of(zone).heap_limit_bytes, bytes);
}

boolean_t auto_set_stop_signal(int signal_number) {
  start_collector();
  const Lock lock(zones_monitor);
  return auto_zone() == nullptr && signal_number > 0 && choose_stop_signal(signal_number);
}

auto_collection_control_t* auto_collection_parameters(auto_zone_t* zone) {
  return &zone_of(zone).control;
}

void auto_zone_statistics(auto_zone_t* zone, auto_statistics_t* statistics) {
  if (statistics == nullptr) return;
  *statistics = zone_of(zone).statistics.read();
  statistics->version = sizeof *statistics;
}

void auto_zone_register_class(auto_zone_t* zone, const void* class_word, const char* name,
                              const unsigned char* layout, const unsigned char* weak_layout) {
  if (class_word == nullptr) return log_line("auto_zone_register_class: the class word is NULL");
  zone_of(zone).classes.register_class(address_of(class_word), name, layout, weak_layout);
}

void auto_set_allocation_log(unsigned depth) {
  start_collector();
  set_log_depth(depth);
}

boolean_t auto_set_allocation_log_file(const char* path) {
  start_collector();
  return set_log_file(path);
}

bool auto_set_probe_functions(AutoProbeFunctions* /*functions*/) { return false; }
