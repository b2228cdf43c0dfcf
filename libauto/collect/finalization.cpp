#include "libauto/collect/finalization.h"

#include <cstdlib>

#include "libauto/collect/allocation.h"
#include "libauto/collect/barrier.h"
#include "libauto/collect/mutators.h"
#include "libauto/heap/cards.h"
#include "libauto/os/log.h"
#include "libauto/references/types.h"

struct auto_zone_cursor {
  const libauto::Zone* zone;
  const libauto::Address* next;
  const libauto::Address* end;
};

namespace libauto {
namespace {

// Calls typed objects' own finalizers as they come, and hands the rest over together.
class Batch {
 public:
  explicit Batch(Zone& zone) : zone_(zone) {}

  void add(const Cell& block) {
    if (!has_finalizer(zone_, block)) return;
    if (const TypeFinalizer finalize = finalizer_of_type(block)) {
      finalize(pointer_to(block.address));
    } else {
      objects_.push_back(block.address);
    }
  }

  void deliver() {
    const auto invalidate = peek(zone_.control.batch_invalidate);
    if (objects_.empty() || invalidate == nullptr) return;
    auto_zone_cursor cursor{&zone_, objects_.data(), objects_.data() + objects_.size()};
    invalidate(zone_.handle(), for_each_remaining, &cursor, sizeof cursor);
  }

 private:
  // The cursor moves first, so a caller that caught an exception goes on with the next object.
  static void for_each_remaining(auto_zone_cursor* cursor, void (*operation)(void*, void*),
                                 void* data) {
    while (cursor->next != cursor->end) {
      const Cell object = find_block(*cursor->zone, *cursor->next++);
      if (object && object.has(format::kObject)) operation(pointer_to(object.address), data);
    }
  }

  Zone& zone_;
  Vector<Address> objects_;
};

// Stops when `visit` returns false, and returns whether it did.
bool visit_dead_objects(const Zone& zone, FunctionRef<bool(const Cell&)> visit) {
  if (!zone.space.has_object_spans()) return false;
  bool stopped = false;
  visit_spans_from(zone.number, 1, [&](PageNumber span) {
    const SpanRecord& record = span_record(span);
    if (!holds_objects(record.bin) || !zone.space.may_hold_dead_cells(span)) return true;
    const std::uint8_t* states = span_states(span);
    for (std::size_t index = 0; index < record.cell_count && !stopped; ++index) {
      if (format::is_unmarked(life_of(peek(states[index])), zone.marked_life)) {
        stopped = !visit(cell_in_span(span, index));
      }
    }
    return !stopped;
  });
  return stopped;
}

void log_fate(Zone& zone, const Cell& block, const char* fate) {
  const auto describe = peek(zone.control.name_for_address);
  char* description = describe != nullptr ? describe(zone.handle(), block.address, 0) : nullptr;
  const char* name = description;
  if (name == nullptr && block.has(format::kObject)) name = zone.classes.name_of(block.address);
  log_line("resurrected %s %#lx %s", name != nullptr ? name : "block", block.address, fate);
  std::free(description);
}

// After the finalizers of its collection have run.
void settle_resurrection(Zone& zone, const Cell& block, bool was_stored) {
  if (block.has(format::kRetained)) {
    log_fate(zone, block, "was retained by a finalizer, and not released");
    auto_zone_resurrection_error();
    if (zone.settings.aborts_on_resurrection) {
      auto_fatal("garbage is still retained; set AUTO_RESURRECTION_ABORT=no to go on regardless");
    }
  } else if (!was_stored) {
    return;
  }
  if (!block.has(format::kObject)) return log_fate(zone, block, "is no object: freed anyway");
  log_fate(zone, block, "is now a zombie: what it refers to is freed anyway");
  if (const auto resurrect = peek(zone.control.resurrect)) {
    resurrect(zone.handle(), pointer_to(block.address));
  }
  const Busy busy(*this_thread, format::kUpdatingTables);
  if (!zone.has(format::kPlain)) end_exemption(block.range());
  // A destructor must not run twice.
  const std::uint8_t type = finalizer_of_type(block) != nullptr ? 0 : format::kObject;
  // Old, so that whoever holds it needs no card.
  zone.space.change_state(block, format::kLifeMask | format::kTypeMask,
                          zone.marked_life | format::kUnscanned | type);
}

void settle_resurrections(Zone& zone, FunctionRef<bool(const Cell&)> is_ours) {
  Vector<std::pair<Cell, bool>> ours;
  {
    const DataLock lock(zone.references.monitor);
    std::erase_if(zone.resurrected, [&](const auto& entry) {
      const Cell block = find_block(zone, entry.first);
      if (!block || !is_garbage(zone, block)) return true;
      if (is_ours(block)) ours.emplace_back(block, entry.second);
      return is_ours(block);
    });
  }
  for (const auto& [block, was_stored] : ours) settle_resurrection(zone, block, was_stored);
}

}  // namespace

bool has_finalizer(const Zone& zone, const Cell& block) {
  return block.has(format::kObject) &&
         (peek(zone.control.batch_invalidate) != nullptr || finalizer_of_type(block) != nullptr);
}

void for_each_object(const Zone& zone, FunctionRef<void(const Cell&)> visit) {
  for_each_span(zone.number, [&](PageNumber span) {
    if (holds_objects(span_record(span).bin)) for_each_used_cell(span, visit);
  });
}

bool has_dead_objects(const Zone& zone) {
  return visit_dead_objects(zone, [&](const Cell& block) { return !has_finalizer(zone, block); });
}

void finalize_dead_objects(Zone& zone) {
  Batch batch(zone);
  visit_dead_objects(zone, [&](const Cell& block) {
    batch.add(block);
    return true;
  });
  batch.deliver();
  settle_resurrections(zone, [](const Cell& block) { return block.life() != format::kCondemned; });
}

void release_garbage(Zone& zone) {
  ReferenceTables& tables = zone.references;
  const auto is_in_dead_block = [&](Address address) {
    const Cell cell = CellFinder(zone.number).at(address);
    return cell && is_dead(zone, cell);
  };
  const DataLock lock(tables.monitor);
  tables.roots.remove_if([&](const auto& root) { return is_in_dead_block(root.slot); });
  tables.weak_slots.remove_if([&](const auto& weak) { return is_in_dead_block(weak.slot); });
  tables.notes.remove_if([&](const auto& note) { return is_in_dead_block(note.block); });
  tables.associations.remove_if([&](const format::AssociationEntry& entry) {
    return is_in_dead_block(entry.owner) || is_in_dead_block(entry.value);
  });
  zone.space.allow_sweeping();
}

void finalize_condemned(Mutator& mutator, Census& freed) {
  Zone& zone = mutator.zone;
  const ProgramCode program_code(zone);
  watch_barriers(zone);
  Batch batch(zone);
  mutator.condemned.for_each([&](Address address) { batch.add(find_block(zone, address)); });
  batch.deliver();
  settle_resurrections(zone, [&](const Cell& block) {
    bool found = false;
    mutator.condemned.for_each([&](Address address) { found = found || address == block.address; });
    return found;
  });
  stop_watching_barriers(zone);

  const Busy busy(mutator.thread, format::kCollectingLocally);
  mutator.condemned.for_each([&](const Address& address) {
    const Cell block = find_block(zone, address);
    mutator.condemned.remove(mutator.condemned.index_of(address));
    if (block.life() != format::kCondemned) return;
    ++freed.blocks;
    freed.bytes += block.bytes;
    WeakCallbacks none;  // No weak slot can refer to garbage.
    free_cell(zone, block, none);
  });
}

std::size_t run_due_finalizers(Zone& zone) {
  const ProgramCode program_code(zone);
  ReferenceTables& tables = zone.references;
  for (std::size_t count = 0;; ++count) {
    format::FinalizerEntry finalizer{};
    {
      const DataLock lock(tables.monitor);
      const format::FinalizerEntry* next = tables.finalizers.first_in({1, 0}, {2, 0});
      if (next == nullptr) return count;
      finalizer = *next;
      tables.remove_finalizer(*next);
    }
    if (finalizer.function != 0) {
      reinterpret_cast<void (*)(void*, void*)>(finalizer.function)(pointer_to(finalizer.block),
                                                                   pointer_to(finalizer.data));
    } else {
      const Cell object = find_block(zone, finalizer.block);
      Batch batch(zone);
      batch.add(object);
      batch.deliver();
      zone.space.change_state(object, format::kObject, 0);
    }
    // Until here this frame is what keeps them.
    keep_visible(finalizer.block);
    keep_visible(finalizer.data);
  }
}

void report_resurrection(Zone& zone, const Cell& block, const char* place) {
  log_line("resurrection: garbage block %#lx was stored in %s", block.address, place);
  auto_zone_resurrection_error();
  const DataLock lock(zone.references.monitor);
  zone.resurrected[block.address] = true;
}

void note_retained_garbage(Zone& zone, const Cell& block) {
  const DataLock lock(zone.references.monitor);
  zone.resurrected.try_emplace(block.address, false);
}

}  // namespace libauto
