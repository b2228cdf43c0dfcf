#include "debugger/commands/common/slot_list.h"

#include <fmt/core.h>

#include "debugger/commands/describe_address.h"

namespace inspector {

void ListedSlot::write_fields(JsonWriter& json) const {
  json.address("slot", slot == 0 ? std::nullopt : std::optional(slot)).address("value", value);
  json.address("target_address", target).field("weak", weak);
  if (holder) {
    json.field("from", holder);
    label.write_fields(json);
  } else {
    json.field("from", nullptr).field("offset", nullptr).field("field", nullptr);
    json.field("kind", weak ? "weak" : "root");
  }
  json.field("root", root);
  if (!place.empty()) json.field("place", place);
}

ListedSlot list_slot(Session& session, const Root& root) {
  const Address start = session.heap().block(root.block).address;
  return {.slot = root.kind == RootKind::kAssociation ? 0 : root.slot,
          .value = root.value == 0 ? start : root.value,
          .target = start,
          .root = label_root(session.heap(), session.names(), root)};
}

ListedSlot list_slot(Session& session, Namer& namer, const Reference& reference) {
  ListedSlot listed{.value = reference.value,
                    .target = session.heap().block(reference.to).address,
                    .weak = reference.kind == ReferenceKind::kWeak,
                    .holder = namer.block(reference.from),
                    .label = namer.slot(reference)};
  if (reference.kind != ReferenceKind::kAssociation) {
    listed.slot = listed.holder->address + reference.offset;
  }
  if (listed.weak) listed.label.name.doubt.clear();
  return listed;
}

ListedSlot list_slot(Session& session, Namer& namer, const WeakSlot& slot) {
  const Heap& heap = session.heap();
  const BlockId target = heap.find(slot.value);
  if (const BlockId holder = heap.find(slot.slot); holder != kNoBlock) {
    const std::uint64_t offset = slot.slot - heap.block(holder).address;
    return list_slot(session, namer, {holder, target, offset, slot.value, ReferenceKind::kWeak});
  }
  return {
      .slot = slot.slot,
      .value = slot.value,
      .target = heap.block(target).address,
      .weak = true,
      .place = fmt::format("slot {}, {}", hex(slot.slot), describe_address(session, slot.slot))};
}

Text slot_remarks(const ListedSlot& slot) {
  Text text;
  if (slot.weak) text += "  " + Text("weak", Style::kBold);
  if (slot.value > slot.target) {
    text += "  " + Text(fmt::format("(to +{})", slot.value - slot.target), Style::kFaint);
  }
  if (slot.in_garbage) text += "  " + Text("(unreachable)", Style::kFaint);
  if (!slot.label.name.doubt.empty()) text += "  " + Text(slot.label.name.doubt, Style::kWarning);
  return text;
}

void write_slots(TextWriter& text, std::span<const ListedSlot> slots) {
  Table table;
  for (const ListedSlot& slot : slots) {
    if (slot.holder) {
      table.add({{slot.holder->title(), Style::kType},
                 address_text(slot.holder->address),
                 Text(slot.label.title(), Style::kName) + slot_remarks(slot)});
    } else {
      table.add({(slot.root ? slot.root->text() : slot.place) + slot_remarks(slot)});
    }
  }
  text.table(table, 2);
}

}  // namespace inspector
