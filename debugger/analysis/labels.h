// What a block, a slot and a root are called. A label holds only strings and numbers, so it
// outlives the heap.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "debugger/graph/owner_kind.h"
#include "debugger/heap/heap.h"
#include "debugger/naming/names.h"

namespace inspector {

class Session;

// "open_document()". It adds no brackets to an address, or to a name that has its parameters.
std::string as_call(const std::string& function);
// "open_document() at editor.cpp:88"
std::string describe_location(const SourceLocation& location);
// The same for the innermost call and its caller, since many programs allocate through one wrapper.
std::string describe_site(const std::vector<SourceLocation>& calls);
// "editor.cpp:88", or the function if there is no line.
std::string short_location(const SourceLocation& location);

struct BlockLabel {
  BlockId id = kNoBlock;
  Address address = 0;
  std::uint64_t size = 0;
  std::string type;  // Empty if unknown.
  bool inferred = false;
  std::string site;        // "editor.cpp:88"; looked up only for a block without a type.
  bool in_malloc = false;  // It is a chunk of malloc memory, and its id is the overlay's.
  std::string caption;     // See Names::caption().

  // The type, with "?" after an inferred one; else "<96 B from editor.cpp:88>" or "<96 B>".
  std::string title() const;
};

BlockLabel label_block(Session& session, BlockId block, TypeId type);
// Asks Names::type_of(), which may infer types for the whole heap.
BlockLabel label_block(Session& session, BlockId block);

// A slot in a block.
struct SlotLabel {
  std::uint64_t offset = 0;  // An association's key.
  ReferenceKind kind = ReferenceKind::kConservative;
  SlotName name;
  std::uint64_t points_at = 0;  // How far into its target it points.
  std::string stored_at;        // "browser.cpp:11", if the store log says. Only paths and refs ask.

  // ".undo_stack", "[3]", "+24", "association 0x5610".
  std::string title() const;
  // The title that all elements of an array share: "[].key". An unnamed slot far into its block is
  // taken for an element too: "+...".
  std::string merged_title() const;
};

// Whether a slot is in an element of a standard container in malloc memory. Text leaves such memory
// out, and writes the element after the container's own name, as a program would.
bool is_element_in_malloc(const Heap& heap, BlockId holder, const SlotName& slot);
// What is then written: "[3].name", "[\"main\"]", "[...]".
std::string subscript_of(const SlotName& slot);

SlotLabel label_slot(const Heap& heap, const Reference& reference, SlotName name);
SlotLabel label_slot(Session& session, const Reference& reference);

// Where a reference was stored, as SlotLabel has it.
std::string where_stored(Names& names, Address slot, Address value);
std::string where_stored(Session& session, const Reference& reference);

struct RootLabel {
  RootKind kind = RootKind::kGlobal;
  Address slot = 0;
  std::uint64_t thread = 0;  // OS id.
  std::uint32_t retain_count = 0;
  std::string detail;
  RootName name;
  // Set for an inner root of an overlay, where it is a root only for want of a sure owner.
  std::optional<OwnerKind> why_unowned;
  RootRole role = RootRole::kPlain;
  std::string stored_at;

  // Whether it is on a suspended fiber of libauto's, which `detail` then describes.
  bool is_on_fiber() const {
    return kind == RootKind::kStack && role == RootRole::kPlain && thread == 0 && !detail.empty();
  }
  // "g_editor.documents[2]"; empty if it has no name.
  std::string variable() const;
  // Why the program may not mean it; empty if there is no such reason.
  std::string doubt() const;
};

// Every root that an answer names is labelled here.
RootLabel label_root(Session& session, const Root& root);

}  // namespace inspector
