#include "debugger/analysis/root_slots.h"

namespace inspector {

bool is_in_zone(const Heap& heap, Address value, std::optional<std::uint32_t> zone) {
  if (!zone) return true;
  const BlockId id = heap.find(value);
  return id != kNoBlock && heap.block(id).zone == *zone;
}

std::unordered_set<Address> root_slots(const Heap& heap) {
  std::unordered_set<Address> slots;
  for (const Root& root : heap.roots()) {
    if (root.slot != 0 && root.kind != RootKind::kAssociation) slots.insert(root.slot);
  }
  return slots;
}

GlobalSlots find_global_slots(const Heap& heap, std::optional<std::uint32_t> zone) {
  GlobalSlots found{heap.registrations()};
  const auto is_elsewhere = [&](const auto& entry) { return zone && entry.zone != *zone; };
  std::erase_if(found.registered.slots, is_elsewhere);
  std::erase_if(found.registered.ranges, is_elsewhere);
  for (const Root& root : heap.roots()) {
    if (root.kind == RootKind::kGlobal && !root.exact && is_in_zone(heap, root.value, zone)) {
      found.scanned.push_back(root);
    }
  }
  return found;
}

}  // namespace inspector
