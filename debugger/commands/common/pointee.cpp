#include "debugger/commands/common/pointee.h"

#include <fmt/core.h>

namespace inspector {

Text Pointee::text() const {
  if (!block) return value == 0 ? Text("NULL", Style::kFaint) : address_text(value);
  if (value == block->address) return text_of(*block);
  return text_of(*block) + fmt::format(" +{}", value - block->address);
}

void Pointee::write_fields(JsonWriter& json) const {
  json.address("value", value);
  json.field("block", block);
}

Pointee find_pointee(Session& session, Namer& namer, Address value) {
  const BlockId id = session.heap().find(value);
  if (id == kNoBlock) return {value};
  return {value, namer.block(id)};
}

bool is_in_wanted_zone(Request& request, Address value) {
  const std::optional<std::uint32_t> zone = request.zone();
  if (!zone) return true;
  const Heap& heap = request.session().heap();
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

}  // namespace inspector
