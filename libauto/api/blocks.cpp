// Entry points: what a block is, its retain count, and collection checking.
#include "libauto/collect/allocation.h"
#include "libauto/collect/barrier.h"
#include "libauto/collect/finalization.h"
#include "libauto/collect/mutators.h"
#include "libauto/os/log.h"

using namespace libauto;

void (*__auto_reference_logger)(uint32_t event, void* block, uintptr_t count);

namespace {

Cell block_at(auto_zone_t* zone, const void* pointer) {
  return find_block_start(zone_of(zone), address_of(pointer));
}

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

void change_type(auto_zone_t* handle, void* pointer, std::uint8_t clear, std::uint8_t set) {
  Mutator& mutator = mutator_for(zone_of(handle));
  const Busy busy(mutator.thread, format::kUpdatingTables);
  if (const Cell block = block_at(handle, pointer))
    mutator.zone.space.change_state(block, clear, set);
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

void auto_zone_retain(auto_zone_t* handle, void* pointer) {
  Zone& zone = zone_of(handle);
  Mutator& mutator = mutator_for(zone);
  unsigned count = 1;
  {
    const DataLock lock(zone.references.monitor);
    const Cell block = block_at(handle, pointer);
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
}

unsigned auto_zone_release(auto_zone_t* handle, void* pointer) {
  Zone& zone = mutator_for(zone_of(handle)).zone;
  unsigned count = 0;
  {
    const DataLock lock(zone.references.monitor);
    const Cell block = block_at(handle, pointer);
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
  const Cell block = block_at(handle, pointer);
  if (!block || !block.has(format::kRetained)) return 0;
  if (!has_flag(block.span(), kHasAttachments)) return 1;
  Zone& zone = mutator_for(zone_of(handle)).zone;
  const DataLock lock(zone.references.monitor);
  return retain_count(zone, block);
}

boolean_t auto_zone_enable_collection_checking(auto_zone_t* zone) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  ++tables.tracking_depth;
  return true;
}

void auto_zone_disable_collection_checking(auto_zone_t* zone) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  const DataLock lock(tables.monitor);
  if (tables.tracking_depth == 0 || --tables.tracking_depth > 0) return;
  tables.notes.for_each([&](format::BlockNote& note) {
    note.tracked = 0;
    tables.tidy(note);
  });
}

void auto_zone_track_pointer(auto_zone_t* zone, void* pointer) {
  Mutator& mutator = mutator_for(zone_of(zone));
  ReferenceTables& tables = mutator.zone.references;
  const DataLock lock(tables.monitor);
  const Cell block = block_at(zone, pointer);
  if (tables.tracking_depth == 0 || !block || is_garbage(mutator.zone, block)) return;
  // A local collection does not look in the tables.
  if (is_local(block.life())) escape(mutator, block);
  attach_to(block);
  format::BlockNote& note = tables.notes.find_or_add({block.address});
  note.tracked = std::max(note.tracked, 1U);
}

void auto_zone_enumerate_uncollected(auto_zone_t* zone,
                                     auto_zone_collection_checking_callback_t callback,
                                     void* context) {
  ReferenceTables& tables = mutator_for(zone_of(zone)).zone.references;
  // One at a time, so that the callback runs with no lock and its block is on our stack.
  for (Address next = 0;;) {
    format::BlockNote note{};
    Cell block;
    {
      const DataLock lock(tables.monitor);
      const format::BlockNote* found = tables.notes.first_in(next, kLastAddress);
      if (found == nullptr) return;
      note = *found;
      block = block_at(zone, pointer_to(note.block));
      if (block && is_garbage(zone_of(zone), block)) block = {};
    }
    next = note.block + 1;
    if (!block || note.tracked <= 1) continue;
    auto_zone_collection_checking_info info{block.has(format::kObject), note.tracked - 1};
    if (callback != nullptr) {
      callback(pointer_to(note.block), &info, context);
    } else {
      log_line("tracked %s %#lx has survived %zu collections: ask `gc roots` why",
               info.is_object != 0 ? "object" : "block", note.block, info.survived_count);
    }
  }
}
