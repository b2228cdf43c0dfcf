// One module's DWARF, with the indexes that libdw lacks: code to scopes, address to variable, name
// to type, entry to parent. Each is built when first needed. Addresses are the target's.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "debugger/symbols/die.h"
#include "debugger/symbols/elf_file.h"
#include "debugger/symbols/symbols.h"

namespace inspector {

using Heartbeat = std::function<void(double fraction_done)>;

// A variable, or a part of one, with a fixed place.
struct StaticVariable {
  Die die;
  Address address = 0;       // For a thread-local one, the offset in its module's block.
  std::uint64_t offset = 0;  // Of this part in the variable.
  std::uint64_t size = 0;    // Of this part; 0 if it is the whole variable.
};

class DebugInfo {
 public:
  // Null if the file has no DWARF. The file and the heartbeat must outlive the result.
  static std::unique_ptr<DebugInfo> open(const ElfFile& file, Address bias,
                                         const Heartbeat& heartbeat);
  ~DebugInfo();

  Dwarf* dwarf() const { return dwarf_; }
  Address bias() const { return bias_; }

  // The function at `pc`, then the blocks and inlined calls within it that cover `pc`.
  std::vector<Die> scopes_at(Address pc);
  // Innermost first; the last has no function name if only line numbers are known.
  std::vector<SourceLocation> source_locations(Address pc);
  // Whether an entry's unit describes variables, which one built with -g1 does not.
  bool describes_variables(Die die);

  // With its namespaces and classes, but not the function that it may be local to.
  std::string qualified_name(Die die);
  // The typedef that gives an unnamed struct, union or enum its name.
  std::optional<Die> naming_typedef(Die type);

  const std::vector<StaticVariable>& globals();  // Sorted by address.
  const std::vector<StaticVariable>& thread_locals();
  // The definitions of structs, classes, unions, enums and typedefs, by bare_name().
  using TypeIndex = std::unordered_map<std::string_view, std::vector<Die>>;
  const TypeIndex& types();
  // Appends every function that has code, inlined or not, and every source file.
  void list_code(std::vector<std::string>& functions, std::vector<std::string>& files);

 private:
  struct CodeRange {
    AddressRange range;
    Die die;
  };
  struct Unit {
    struct Entry {
      Die die;
      std::uint32_t parent;
    };
    std::vector<Entry> entries;        // Scopes, types and variables, in file order.
    std::vector<CodeRange> functions;  // Sorted.
    std::unordered_map<const void*, Die> typedefs_of_unnamed;
    bool has_types = false;
  };
  struct Index {
    std::vector<StaticVariable> globals;
    std::vector<StaticVariable> thread_locals;
    TypeIndex types;
  };

  DebugInfo(Dwarf* dwarf, Address bias, const Heartbeat& heartbeat)
      : dwarf_(dwarf), bias_(bias), heartbeat_(heartbeat) {}
  static void add_ranges(Die die, Die owner, std::vector<CodeRange>& ranges);
  static std::optional<Die> covering(const std::vector<CodeRange>& ranges, Address linked_pc);
  static Unit read_unit(Die root);
  const Unit& unit_of(Die die);
  std::optional<Die> unit_at(Address pc);
  std::optional<Die> parent_of(Die die);
  const Index& index();
  void index_variable(Die die, Index& index) const;

  Dwarf* dwarf_;
  Address bias_;
  const Heartbeat& heartbeat_;
  std::optional<std::vector<CodeRange>> unit_ranges_;
  std::unordered_map<const Dwarf_CU*, Unit> units_;
  std::optional<Index> index_;
};

}  // namespace inspector
