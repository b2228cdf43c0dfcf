// Writes what is known about one block, and lists of the slots that refer to it.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "debugger/analysis/block_facts.h"
#include "debugger/analysis/references.h"
#include "debugger/render/labels.h"

namespace inspector {

// retained_bytes and retained_blocks, which are null if they were not worked out.
void write_retained(JsonWriter& json, const std::optional<Retained>& retained);
// "730 KiB", or "730 KiB + 200 MiB malloc".
std::string format_retained(const Retained& retained);

// "old", "local to thread 3", "retain count 2": whichever apply, with commas.
std::string describe_state(const BlockFacts& facts);
// The type, address, size and state on one line, and the allocation site on the next.
void write_headline(TextWriter& text, const BlockFacts& facts);
void write_fields_of(JsonWriter& json, const BlockFacts& facts);

void write_slots(TextWriter& text, std::span<const ListedSlot> slots);
// "weak", "(to +8)", a doubt: whichever apply, each after two spaces.
Text slot_remarks(const ListedSlot& slot);
void write_fields_of(JsonWriter& json, const ListedSlot& listed);

// The commonest few kinds.
void write_tally(TextWriter& text, const Tally& tally, std::size_t indent);

}  // namespace inspector
