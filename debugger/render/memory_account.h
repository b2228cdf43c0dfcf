// Writes an account of memory, for `memory` and for the HTML report.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "debugger/analysis/memory_account.h"
#include "debugger/render/json_writer.h"
#include "debugger/render/text_writer.h"

namespace inspector {

// "free_pages": as in JSON.
std::string_view memory_part_name(MemoryPart part);
// "free pages"
std::string memory_part_title(MemoryPart part);
// What the part is, with whatever the account knows of its insides.
std::string describe_part(const MemoryAccount& account, MemoryPart part);
// "664 MiB resident"
std::string memory_headline(const MemoryAccount& account);
// What the figures leave out or only estimate, in sentences.
std::vector<std::string> memory_caveats(const MemoryAccount& account);

// The size classes, their pins and the false pointers: each only if it matters.
void write_memory_details(TextWriter& text, const MemoryAccount& account, bool in_full);

struct MemoryAdvice {
  std::string cause;    // Sentences.
  std::string command;  // Without "gc".
  std::string purpose;  // "says which variables hold them"
};
MemoryAdvice advise_on(const MemoryAccount& account);

void write_fields_of(JsonWriter& json, const MemoryAccount& account);

}  // namespace inspector
