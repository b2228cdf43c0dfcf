// What a word of the program points to, for the commands that list slots, registers and stacks.
#pragma once

#include <optional>

#include "debugger/analysis/namer.h"
#include "debugger/commands/command.h"
#include "debugger/render/labels.h"

namespace inspector {

// A word's value, and the block that it points into, if any.
struct Pointee {
  Address value = 0;
  std::optional<BlockLabel> block;

  // "Node 0x7f3a100024c0", with "+8" if it points inside; "NULL"; or the bare value.
  Text text() const;
  // value, block
  void write_fields(JsonWriter& json) const;
};

Pointee find_pointee(Session& session, Namer& namer, Address value);

}  // namespace inspector
