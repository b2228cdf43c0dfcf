// Lists of the slots that refer to a block, wherever they are: in a block, a root or elsewhere.
#pragma once

#include <optional>
#include <span>

#include "debugger/commands/common/namer.h"

namespace inspector {

struct ListedSlot {
  Address slot = 0;  // 0 for what has no address: a register, a retain count, an association.
  Address value = 0;
  Address target = 0;  // The start of the block that it points into.
  bool weak = false;
  bool in_garbage = false;
  // One of these three says where it is.
  std::optional<RootLabel> root;
  std::optional<BlockLabel> holder;
  std::string place;
  SlotLabel label;  // Within `holder`.

  void write_fields(JsonWriter& json) const;
};

ListedSlot list_slot(Session& session, const Root& root);
ListedSlot list_slot(Session& session, Namer& namer, const Reference& reference);
ListedSlot list_slot(Session& session, Namer& namer, const WeakSlot& slot);

void write_slots(TextWriter& text, std::span<const ListedSlot> slots);

// "weak", "points 8 bytes in", a doubt: whichever apply, after two spaces.
Text slot_remarks(const ListedSlot& slot);

}  // namespace inspector
