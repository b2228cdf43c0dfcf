// One module's DWARF, with the indexes that libdw lacks: code to scopes, address to variable, name
// to type, entry to parent. Each is built when first needed. Addresses are the target's.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "debugger/support/progress.h"
#include "debugger/symbols/die.h"
#include "debugger/symbols/symbols.h"

namespace inspector {

class DwarfUnits;

// A global, static or thread-local variable, or a part of one that an optimiser split off.
struct StaticVariable {
  Die die;
  Address address = 0;       // For a thread-local one, the offset in its module's block.
  std::uint64_t offset = 0;  // Of this part in the variable.
  std::uint64_t size = 0;    // Of this part; 0 if it is the whole variable.
};

class DebugInfo {
 public:
  // `thread_segment` is where the module's files place its thread-local variables, without bias.
  DebugInfo(std::unique_ptr<DwarfUnits> units, Address bias, AddressRange thread_segment,
            Progress& progress);
  ~DebugInfo();

  Dwarf* dwarf() const;
  Address bias() const { return bias_; }

  // The function at `pc`, then the blocks and inlined calls within it that cover `pc`.
  std::vector<Die> scopes_at(Address pc);
  // The line at `pc`, then each call that it was inlined through. If only line numbers are known,
  // there is one location, without a function name.
  std::vector<SourceLocation> source_locations(Address pc);
  // Whether an entry's unit describes variables, which one built with -g1 does not.
  bool describes_variables(Die die);

  // As referred_to(), for an attribute whose type may be in another file.
  std::optional<Die> referred_type(Die die, int attribute) const;

  // An entry's name with its template arguments, but without its scopes.
  std::string own_name(Die die) { return own_name(die, 0); }
  // With its namespaces and classes, but not the function that it may be local to.
  std::string qualified_name(Die die) { return qualified_name(die, 0); }
  // As normal_type_name(), and with "Colour::green" for the template argument "(Colour)1".
  std::string respell(std::string_view type_name);
  // The namespace, class or function in which an entry is declared.
  std::optional<Die> parent_of(Die die);
  // The typedef that gives an unnamed struct, union or enum its name.
  std::optional<Die> naming_typedef(Die type);

  const std::vector<StaticVariable>& globals();  // Sorted by address.
  const std::vector<StaticVariable>& thread_locals();
  // The definitions of structs, classes, unions, enums and typedefs, by bare_name().
  using TypeIndex = std::unordered_map<std::string_view, std::vector<Die>>;
  const TypeIndex& types();
  const std::unordered_set<std::string_view>& inline_namespaces();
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
    std::unordered_set<std::string_view> inline_namespaces;
  };

  static void add_ranges(Die die, Die owner, std::vector<CodeRange>& ranges);
  static std::optional<Die> covering(const std::vector<CodeRange>& ranges, Address linked_pc);
  static Unit read_unit(Die root);
  const Unit& unit_of(Die die);
  std::optional<Die> unit_at(Address pc);
  const Index& index();
  void index_variable(Die die, Index& index) const;

  std::string own_name(Die die, int depth);
  std::string qualified_name(Die die, int depth);
  std::string spell_argument(Die parameter, int depth);
  std::string spell_type(std::optional<Die> type, std::string declarator, int depth);
  std::string enumerator_name(const std::string& enumeration, std::string_view value);

  std::unique_ptr<DwarfUnits> dwarf_units_;
  Address bias_;
  AddressRange thread_segment_;
  Progress& progress_;
  std::optional<std::vector<CodeRange>> unit_ranges_;
  std::unordered_map<const Dwarf_CU*, Unit> units_;
  std::optional<Index> index_;
  std::unordered_map<const void*, std::string> template_arguments_;  // Of names that lack them.
  std::map<std::pair<std::string, std::string>, std::string> enumerators_;  // By enum and value.
};

}  // namespace inspector
