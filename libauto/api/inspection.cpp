#include "libauto/api/inspection.h"

#include "libauto/collect/finalization.h"
#include "libauto/collect/process.h"

using namespace libauto;

namespace {

// An inspector cannot call the layout callbacks, but reads the answers that the table remembers.
void ask_for_layouts(Zone& zone) {
  if (peek(zone.control.layout_for_address) == nullptr) return;
  for_each_object(zone, Objects::kAll, [&](const Cell& object) {
    if (may_have_layout(peek(*object.state)) && find_block(zone, object.address)) {
      zone.classes.layout_of(object.address);
    }
  });
}

}  // namespace

const char* auto_private_with_world_stopped(const format::SavedRegisters* caller,
                                            void (*inspect)(void* context), void* context) {
  if (!collector_has_started()) return "the collector has not started";
  if (is_inside_collector()) {
    return "this thread is inside an allocation, a barrier or a collection";
  }
  constexpr Nanoseconds kPatience = 3 * kSecond;
  // Making this thread's record takes the registry with no time limit, so we first take it with
  // one.
  if (!thread_registry.try_enter_for(kPatience)) return "another thread is collecting";
  current_thread();
  thread_registry.leave();
  const Frozen frozen(caller);
  const bool stopped = with_world_stopped(kAllZones, kPatience, [&](const WorldStopped&) {
    for_each_zone(ask_for_layouts);
    inspect(context);
  });
  return stopped ? nullptr : "the other threads do not stop";
}

const unsigned char* auto_private_layout_of(auto_zone_t* handle, const void* pointer) {
  Zone& zone = zone_of(handle);
  const Cell block = find_block_start(zone, address_of(pointer));
  return block && may_have_layout(peek(*block.state)) ? zone.classes.layout_of(block.address)
                                                      : nullptr;
}
