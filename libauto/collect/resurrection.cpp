#include "libauto/collect/resurrection.h"

#include <cstdlib>

#include "libauto/heap/cards.h"
#include "libauto/os/log.h"
#include "libauto/references/types.h"

namespace libauto {
namespace {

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
  if (zone.has_barriers()) end_exemption(block.range());
  // A destructor must not run twice.
  const std::uint8_t type = finalizer_of_type(block) != nullptr ? 0 : format::kObject;
  // The zombie becomes old, so that the block that holds it needs no dirty card.
  zone.space.change_state(block, format::kLifeMask | format::kTypeMask,
                          zone.marked_life | format::kUnscanned | type);
}

}  // namespace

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

}  // namespace libauto
