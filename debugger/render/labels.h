// How a block, a slot and a root are written, in text and in JSON, by every command and report.
#pragma once

#include <string_view>
#include <vector>

#include "debugger/analysis/labels.h"
#include "debugger/analysis/type_rows.h"
#include "debugger/render/json_writer.h"
#include "debugger/render/text_writer.h"

namespace inspector {

// The title and the address.
Text text_of(const BlockLabel& block);
// "global g_editor (editor.cpp:14)"
Text text_of(const RootLabel& root);
// "global", "thread_storage": as in JSON.
std::string_view root_kind_name(RootKind kind);

// address, size, type, type_inferred
void write_fields_of(JsonWriter& json, const BlockLabel& block);
// offset, field, kind, and where they apply key, target_offset and doubt
void write_fields_of(JsonWriter& json, const SlotLabel& slot);
// kind, name, field, slot, file, line, thread, frame, function, doubt, description
void write_fields_of(JsonWriter& json, const RootLabel& root);
// type, qualified_name, type_inferred, site, size
void write_fields_of(JsonWriter& json, const TypeRow& row);
// function, file, line
void write_location_fields(JsonWriter& json, const SourceLocation& location);
// site, allocation_stack
void write_site_fields(JsonWriter& json, const std::vector<SourceLocation>& calls);

}  // namespace inspector
