// The program's own words for what is in a heap: types, fields, variables, allocation sites. They
// come from debug info or from a snapshot. A wrong name is worse than none: unknown is empty.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/support/progress.h"
#include "debugger/symbols/symbols.h"

namespace inspector {

class Contents;
struct Overlay;

using TypeId = std::uint32_t;
using SiteId = std::uint32_t;
inline constexpr TypeId kNoType = 0;
inline constexpr SiteId kNoSite = 0;

enum class Evidence : std::uint8_t { kRegistered, kVtable, kInferred };

struct TypeName {
  std::string name;                // Short, to show: "Edit*[64]", "vector<Edit*>".
  std::string qualified_name;      // Of one element, to match: "editor::Edit".
  std::vector<std::string> bases;  // Qualified; direct and indirect.
  std::uint64_t size = 0;          // Of one element and any header before it; 0 if unknown.
  Evidence evidence = Evidence::kInferred;
};

enum class Pointerness : std::uint8_t { kUnknown, kPointer, kNotPointer };

struct SlotName {
  std::string field;  // "undo_stack", "header.next", "[3]", "[3].key".
  Pointerness pointerness = Pointerness::kUnknown;
  std::string doubt;  // Why the program may not mean this reference: "is a long, not a pointer".
  bool container_detail = false;  // A link inside a standard container, which text may fold away.
  // The slot is in an element of a standard container, in memory that the container allocated.
  bool in_container = false;
  // The key of a map's element, as a program would write it: 42, or "main" with its quotes. Only
  // Names::path() gives one. A key is the program's data, so a snapshot never has any.
  std::string key;
};

// Slots of one kind have the same name, but for the index if they are in the elements of an array.
struct SlotKind {
  std::uint64_t id = 0;  // 0 if the slot may be like no other.
  std::optional<std::uint64_t> index;
};

// A field as it is written after its owner: ".next", "[3]".
inline std::string as_member(const std::string& field) {
  return field.empty() || field.find_first_of("[+-") == 0 ? field : "." + field;
}

struct RootName {
  std::string name;  // "g_editor", "libfoo.so+0x4010", a local variable, a register.
  SlotName member;   // The slot within that variable.
  std::string file;  // Where the global is declared, or where the frame stands.
  int line = 0;
  std::optional<std::uint32_t> thread_number;
  std::string thread_name;
  std::optional<std::uint32_t> frame;
  std::string function;
  std::string doubt;  // "stack slot with no variable: may be stale".
};

struct NamedHop {
  TypeId type = kNoType;
  SlotName slot;  // The slot that leads on; empty in the last hop.
};

// The names that a program has, whether or not any block bears them now. An audit uses them to tell
// a rule that is misspelt from one that merely matches nothing, even on a snapshot.
struct Vocabulary {
  std::vector<TypeName> types;         // As find_type() gives them.
  std::vector<std::string> fields;     // Data members, by their class: "editor::Edit::previous".
  std::vector<std::string> globals;    // As in RootName::name.
  std::vector<std::string> functions;  // As in SourceLocation::function; inlined ones too.
  std::vector<std::string> files;      // As in SourceLocation::file.
};

// Starts the warning about one of Names::blind_spots(). A snapshot keeps them in that form.
inline constexpr std::string_view kNamesMayBeMissing = "names may be missing: ";

class Names {
 public:
  virtual ~Names() = default;

  // Says that another command starts. Its answers will be the same as if it were the first.
  virtual void begin_command() {}

  virtual RootName root(const Root& root) = 0;
  // Names the blocks on one path, at a cost in proportion to its length. `root` is null for a path
  // between blocks. The result has an entry for `first` and one for each reference's target.
  virtual std::vector<NamedHop> path(const Root* root, BlockId first,
                                     std::span<const Reference> references) = 0;

  // The first call of either of these may infer types for the whole heap, which takes time.
  virtual TypeId type_of(BlockId block) = 0;
  virtual SlotName slot(BlockId block, std::uint64_t offset) = 0;
  // Far quicker than slot(), so that a pass over the heap need name only one slot of each kind.
  virtual SlotKind slot_kind(const Reference& /*reference*/) { return {}; }
  // What a block holds, in a few words from its language's runtime: a string's text, a symbol's
  // name. That is the program's data, so a snapshot has none.
  virtual std::string caption(BlockId /*block*/) { return {}; }
  // Reads the values in blocks. Null for a snapshot.
  virtual Contents* contents() { return nullptr; }
  // Ids are small and dense; blocks of one type share one.
  virtual const TypeName& type(TypeId type) = 0;
  // A type that the program has, whether or not any block is of it.
  virtual std::optional<TypeName> find_type(std::string_view qualified_name) = 0;
  // The qualified names of the types and typedefs whose last component, without template arguments,
  // is this one. The list may have others too.
  virtual std::vector<std::string> type_names_like(std::string_view /*bare_name*/) {
    std::vector<std::string> all;
    for (const TypeName& type : vocabulary().types) all.push_back(type.qualified_name);
    return all;
  }
  // Whether a pointer to `head` may be one to the start of a `whole`, or of a class derived from
  // that. Without the types' layouts, only their sizes can rule it out.
  virtual bool may_start_with(const TypeName& whole, const TypeName& head) {
    return head.size <= whole.size;
  }
  // Reads all debug info but the system libraries', so it is slow. May repeat a name.
  virtual Vocabulary vocabulary() { return {}; }

  virtual SiteId site_of(BlockId block) = 0;
  // Where the value that a slot holds was stored there, if the store log says.
  virtual SiteId stored_at(Address /*slot*/, Address /*value*/) { return kNoSite; }
  virtual bool knows_stores() { return false; }
  virtual const std::vector<SourceLocation>& site(SiteId site) = 0;  // Innermost first.

  // The program's malloc memory; null for a snapshot that has none. The first call reads all of it.
  // From then on, a chunk's node may stand for a block in the calls above, and an anchor for a
  // root.
  virtual const Overlay* overlay() { return nullptr; }
  // These two say whether the overlay is needed, without reading it. The first is whether a root's
  // slot may be in a block or a chunk. The second gives nothing if there is no overlay.
  virtual bool may_have_owner(const Root& /*root*/) { return false; }
  virtual std::optional<bool> blocks_may_own_chunks() { return std::nullopt; }
  // How many chunks malloc has in use. That takes a small part of the overlay's time.
  virtual std::uint64_t count_chunks() { return 0; }
  // The autogc::Member fields in chunks that point into the collector's memory. `to` is kNoBlock if
  // no block is there any more.
  virtual std::vector<Reference> members_in_malloc() { return {}; }

  // Names a slot outside the heap as a root there would be named; nothing if it is in no global,
  // stack or thread storage.
  virtual std::optional<RootName> outside_slot(Address slot) = 0;

  // The reads that failed while names were looked for. Any name may be missing because of them.
  virtual std::vector<std::string> blind_spots() const { return {}; }
};

}  // namespace inspector
