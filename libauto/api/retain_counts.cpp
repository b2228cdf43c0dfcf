// Entry points: retain counts.
#include "libauto/collect/allocation.h"
#include "libauto/collect/barrier.h"
#include "libauto/collect/mutators.h"
#include "libauto/collect/resurrection.h"
#include "libauto/collect/watches.h"
#include "libauto/os/log.h"

using namespace libauto;

void (*__auto_reference_logger)(uint32_t event, void* block, uintptr_t count);

namespace {

unsigned retain_count(const Zone& zone, const Cell& block) {
  if (!block.has(format::kRetained)) return 0;
  const format::BlockNote* note = zone.references.notes.find(block.address);
  return 1 + (note != nullptr ? note->extra_retains : 0);
}

void log_count(const Zone& zone, uint32_t event, void* block, unsigned count) {
  if (zone.settings.logs_retain_counts) {
    log_line("%s %p: count %u", event == AUTO_RETAIN_EVENT ? "retain" : "release", block, count);
  }
  if (const auto logger = peek(__auto_reference_logger)) logger(event, block, count);
}

}  // namespace

void auto_zone_retain(auto_zone_t* handle, void* pointer) {
  Zone& zone = zone_of(handle);
  Mutator& mutator = mutator_for(zone);
  unsigned count = 1;
  {
    const DataLock lock(zone.references.monitor);
    const Cell block = find_block_start(zone_of(handle), address_of(pointer));
    if (!block) return;
    if (block.has(format::kRetained)) {
      attach_to(block);
      count += ++zone.references.notes.find_or_add({block.address}).extra_retains;
    } else {
      if (!expose(mutator, block)) note_retained_garbage(zone, block);
      expect_retained(zone, block);
      zone.space.change_state(block, 0, format::kRetained);
    }
  }
  log_count(zone, AUTO_RETAIN_EVENT, pointer, count);
  if (traces_stores()) report_reference(format::EventKind::kRetain, 0, address_of(pointer));
}

unsigned auto_zone_release(auto_zone_t* handle, void* pointer) {
  Zone& zone = mutator_for(zone_of(handle)).zone;
  unsigned count = 0;
  {
    const DataLock lock(zone.references.monitor);
    const Cell block = find_block_start(zone_of(handle), address_of(pointer));
    if (!block) return 0;
    count = retain_count(zone, block);
    if (count == 1) zone.space.change_state(block, format::kRetained, 0);
    if (count > 1) {
      format::BlockNote& note = *zone.references.notes.find(block.address);
      --note.extra_retains;
      zone.references.tidy(note);
    }
  }
  if (count == 0) {
    auto_error(handle, "retain count underflow: released a block that is not retained", pointer);
    auto_refcount_underflow_error(pointer);
  } else {
    log_count(zone, AUTO_RELEASE_EVENT, pointer, count - 1);
  }
  return count - 1;
}

unsigned auto_zone_retain_count(auto_zone_t* handle, const void* pointer) {
  const Cell block = find_block_start(zone_of(handle), address_of(pointer));
  if (!block || !block.has(format::kRetained)) return 0;
  if (!has_flag(block.span(), kHasAttachments)) return 1;
  Zone& zone = mutator_for(zone_of(handle)).zone;
  const DataLock lock(zone.references.monitor);
  return retain_count(zone, block);
}
