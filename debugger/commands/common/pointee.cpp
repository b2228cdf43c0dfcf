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

}  // namespace inspector
