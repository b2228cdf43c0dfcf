// Entry points: what a block is, and changing its type.
#include "libauto/collect/mutators.h"

using namespace libauto;

namespace {

Cell block_at(auto_zone_t* zone, const void* pointer) {
  return find_block_start(zone_of(zone), address_of(pointer));
}

void change_type(auto_zone_t* handle, void* pointer, std::uint8_t clear, std::uint8_t set) {
  Mutator& mutator = mutator_for(zone_of(handle));
  const Busy busy(mutator.thread, format::kUpdatingTables);
  const Cell block = block_at(handle, pointer);
  if (!block) return;
  Zone& zone = mutator.zone;
  zone.space.change_state(block, clear, set);
  // The marker may have scanned only the words of a layout, which no longer applies.
  if (zone.is_marking() && !is_local(block.life()) && !block.has(format::kUnscanned)) {
    mutator.enlivened.push(Work::for_block(block, true), zone.mark_pool);
  }
}

}  // namespace

const void* auto_zone_base_pointer(auto_zone_t* zone, const void* pointer) {
  return pointer_to(find_block(zone_of(zone), address_of(pointer)).address);
}

boolean_t auto_zone_is_valid_pointer(auto_zone_t* zone, const void* block) {
  return static_cast<bool>(block_at(zone, block));
}

size_t auto_zone_size(auto_zone_t* zone, const void* block) { return block_at(zone, block).bytes; }

auto_memory_type_t auto_zone_get_layout_type(auto_zone_t* zone, void* pointer) {
  const Cell block = block_at(zone, pointer);
  return block ? (peek(*block.state) & format::kTypeMask) >> format::kTypeShift : AUTO_TYPE_UNKNOWN;
}

boolean_t auto_zone_is_finalized(auto_zone_t* zone, const void* pointer) {
  const Cell block = block_at(zone, pointer);
  return block && is_garbage(zone_of(zone), block);
}

auto_probe_results_t auto_zone_probe_unlocked(auto_zone_t* zone, void* pointer) {
  const Cell block = block_at(zone, pointer);
  if (!block) return auto_is_not_auto;
  return is_local(block.life()) ? auto_is_auto | auto_is_local : auto_is_auto;
}

void auto_zone_set_nofinalize(auto_zone_t* zone, void* pointer) {
  const Cell block = block_at(zone, pointer);
  if (block && block.has(format::kObject) &&
      zone_of(zone).classes.weak_layout_of(block.address) == nullptr) {
    change_type(zone, pointer, format::kObject, 0);
  }
}

void auto_zone_set_unscanned(auto_zone_t* zone, void* block) {
  change_type(zone, block, 0, format::kUnscanned);
}

void auto_zone_set_scan_exactly(auto_zone_t* zone, void* pointer) {
  const Cell block = block_at(zone, pointer);
  if (block && !block.has(format::kUnscanned)) change_type(zone, pointer, 0, format::kPointersOnly);
}
