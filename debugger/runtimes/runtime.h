// What the inspector knows of a language that keeps its objects in the collector's heap. A runtime
// supplies facts and no analysis: roots with names, and for a block its layout and a caption.
//
// To add one, implement Runtime and list its opener in runtimes.cpp. It must check the target
// before it believes an offset, since a wrong name is worse than none.
#pragma once

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "debugger/heap/heap.h"
#include "debugger/runtimes/layout.h"
#include "debugger/runtimes/plugins.h"
#include "debugger/symbols/symbols.h"

namespace inspector {

struct RuntimeContext {
  const Target& target;
  const Symbols& symbols;
  const Heap& heap;  // As the collector's reader gives it.
  Progress& progress;
};

// The program uses the runtime, but it is not laid out as expected. Answers then come without its
// names, and with this as a warning.
class StandsDown : public Error {
 public:
  StandsDown(const std::string& runtime, const std::string& why)
      : Error(runtime + "'s names and roots are not used: " + why) {}
};

// What some roots have in common.
struct RootGroup {
  RootKind kind = RootKind::kGlobal;
  RootRole role = RootRole::kOfLanguage;
  std::uint64_t thread = 0;  // OS id.
  std::string place;         // "module (app)", "Scheme frame". Never empty.
  std::string variable;
  std::string doubt;
  const ObjectLayout* target = nullptr;  // As in LayoutField.
  // Where a frame or a fiber stands. It is called only for a root that an answer names.
  std::function<SourceLocation()> locate;
};

// A slot here may lie in a block, which must then be one that stays alive. The slot becomes a root
// instead of a reference, so that the variable is blamed and not the table that it is listed in.
class RuntimeRoots {
 public:
  struct Slots {
    AddressRange range;
    const RootGroup* group = nullptr;
  };
  struct Value {
    Address value = 0;
    const RootGroup* group = nullptr;
  };

  const RootGroup& add_group(RootGroup group) { return groups.emplace_back(std::move(group)); }
  void add_slot(Address slot, const RootGroup& group) {
    add_slots({slot, slot + kWordBytes}, group);
  }
  void add_slots(AddressRange range, const RootGroup& group) {
    if (!range.empty()) slots.push_back({range, &group});
  }
  // A block that the runtime keeps alive without any slot that points to it.
  void add_value(Address value, const RootGroup& group) { values.push_back({value, &group}); }

  std::deque<RootGroup> groups;
  std::vector<Slots> slots;
  std::vector<Value> values;
};

struct RuntimeBlock {
  AddressRange extent;
  bool is_scanned = false;
  const ObjectLayout* layout = nullptr;  // What it is taken for so far.
};

class Runtime {
 public:
  Runtime() = default;
  Runtime(const Runtime&) = delete;
  virtual ~Runtime() = default;

  // Types come in three steps, and each overrules the one before. First, a block may tell its type
  // by a tag. Raw memory can look as if it had one, so this should check all that it can.
  virtual const ObjectLayout* recognise(const RuntimeBlock& block) = 0;
  // Second, any pointer may tell the type of its block, by a tag or by the word beside it.
  virtual bool reads_pointers() const { return false; }
  virtual const ObjectLayout* recognise_pointer(Address /*slot*/, Address /*value*/,
                                                const RuntimeBlock& /*block*/) {
    return nullptr;
  }
  // Third, a field with a target has a `value` that leads to the block. Returns whether to believe
  // the field.
  virtual bool accepts(const ObjectLayout& /*target*/, Address value, const RuntimeBlock& block) {
    return value == block.extent.begin;
  }

  virtual std::string slot_name(const ObjectLayout& layout, Address /*block*/,
                                std::uint64_t offset) {
    return layout.name_at(offset);
  }
  // The key of the map's element that a slot belongs to, as the language writes it.
  virtual std::string key(const ObjectLayout& /*layout*/, Address /*block*/,
                          std::uint64_t /*offset*/) {
    return {};
  }
  // See Names::caption().
  virtual std::string caption(const ObjectLayout& /*layout*/, Address /*block*/) { return {}; }

  // This may throw StandsDown, as the opener may.
  virtual void add_roots(RuntimeRoots& /*roots*/) {}
  // Whether one of the collector's own roots has RootRole::kOfRuntime.
  virtual bool owns(const Root& /*root*/) { return false; }
  // Whether add_roots() has found all that this code would mark.
  virtual bool accounts_for(const MarkingCode& /*code*/) { return false; }

  // Every type that has come up so far, whether or not a block is of it.
  const std::deque<ObjectLayout>& layouts() const { return layouts_; }
  ObjectLayout& add(ObjectLayout layout) {
    layout.runtime = this;
    return layouts_.emplace_back(std::move(layout));
  }

 private:
  std::deque<ObjectLayout> layouts_;
};

// Whether an allocator may have given this block to a request for `bytes`. Boehm GC rounds some
// sizes up by half.
inline bool is_sized_for(std::uint64_t bytes, AddressRange block) {
  return bytes <= block.size() && block.size() <= 2 * bytes + 2 * kWordBytes;
}

// The module that a runtime is in: the library whose name starts with `library`, or the program
// itself. It must define `symbol`. Other libraries are not opened, which could take long.
std::optional<Symbol> find_runtime(const Symbols& symbols, std::string_view library,
                                   std::string_view symbol);

// The OS id of the thread with this pthread_t, or 0.
std::uint64_t find_os_id(const Target& target, Address pthread);

}  // namespace inspector
