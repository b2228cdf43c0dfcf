// How a block, a slot and a root are called, in text and in JSON, by every command and report.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "debugger/heap/heap.h"
#include "debugger/naming/names.h"
#include "debugger/render/json_writer.h"
#include "debugger/render/text_writer.h"

namespace inspector {

// "open_document() at editor.cpp:88"
std::string describe_location(const SourceLocation& location);
// The same for the innermost call and its caller, since many programs allocate through one wrapper.
std::string describe_site(const std::vector<SourceLocation>& calls);
// "editor.cpp:88", or the function if there is no line.
std::string short_location(const SourceLocation& location);
// function, file, line
void write_location_fields(JsonWriter& json, const SourceLocation& location);
// site, allocation_stack
void write_site_fields(JsonWriter& json, const std::vector<SourceLocation>& calls);

struct BlockLabel {
  BlockId id = kNoBlock;
  Address address = 0;
  std::uint64_t size = 0;
  std::string type;  // Empty if unknown.
  bool inferred = false;
  std::string site;  // "editor.cpp:88"; looked up only for a block without a type.

  // The type, with "?" after an inferred one; else "<96 B from editor.cpp:88>" or "<96 B>".
  std::string title() const;
  Text text() const;  // The title and the address.
  // address, size, type, type_inferred
  void write_fields(JsonWriter& json) const;
};

BlockLabel label_block(const Heap& heap, Names& names, BlockId block, TypeId type);
// Asks names.type_of(), which may infer types for the whole heap.
BlockLabel label_block(const Heap& heap, Names& names, BlockId block);

// A slot in a block.
struct SlotLabel {
  std::uint64_t offset = 0;  // An association's key.
  ReferenceKind kind = ReferenceKind::kConservative;
  SlotName name;
  std::uint64_t points_at = 0;  // How far into its target it points.

  // ".undo_stack", "[3]", "+24", "association 0x5610".
  std::string title() const;
  // The same for any element of an array: "[].key". Far into a block of no known type, "+...".
  std::string merged_title() const;
  // offset, field, kind, and where they apply key, target_offset and doubt
  void write_fields(JsonWriter& json) const;
};

SlotLabel label_slot(const Heap& heap, const Reference& reference, SlotName name);
SlotLabel label_slot(const Heap& heap, Names& names, const Reference& reference);

// "global", "thread_storage": as in JSON.
std::string_view root_kind_name(RootKind kind);

struct RootLabel {
  RootKind kind = RootKind::kGlobal;
  Address slot = 0;
  std::uint64_t thread = 0;  // OS id.
  std::uint32_t retain_count = 0;
  std::string detail;
  RootName name;

  // "g_editor.documents[2]"; empty if it has no name.
  std::string variable() const;
  // Why the program may not mean it; empty if there is no such reason.
  std::string doubt() const;
  // "global g_editor (editor.cpp:14)"
  Text text() const;
  // kind, name, field, slot, file, line, thread, frame, function, doubt, description
  void write_fields(JsonWriter& json) const;
};

RootLabel label_root(const Heap& heap, Names& names, const Root& root);

}  // namespace inspector
