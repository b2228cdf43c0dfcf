#include "debugger/symbols/debug_info.h"

#include <algorithm>

#include "debugger/support/address_ranges.h"
#include "debugger/symbols/dwarf_units.h"

namespace inspector {
namespace {

constexpr const char* kPhase = "reading debug info";
constexpr std::uint32_t kNoParent = ~0U;
// Damaged DWARF can nest without end, or refer in a circle.
constexpr std::size_t kMaxDepth = 256;

bool is_named_type_tag(int tag) {
  return is_aggregate_tag(tag) || tag == DW_TAG_enumeration_type || tag == DW_TAG_typedef;
}

bool is_scope_tag(int tag) {
  return is_aggregate_tag(tag) || tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
         tag == DW_TAG_lexical_block;
}

// In these GCC gives a thread-local variable's address in the file, where its offset belongs.
bool is_in_split_unit_of_gcc(Die die) {
  std::uint8_t kind = 0;
  Die unit;
  return dwarf_cu_info(die.cu, nullptr, &kind, &unit, nullptr, nullptr, nullptr, nullptr) == 0 &&
         kind == DW_UT_split_compile && text_of(unit, DW_AT_producer).starts_with("GNU ");
}

// The operand of an operation that pushes a constant or an address.
std::optional<std::uint64_t> constant_of(Dwarf_Attribute& location, const Dwarf_Op& operation) {
  Dwarf_Attribute indexed;
  std::uint64_t value = 0;
  switch (operation.atom) {
    case DW_OP_addr:
    case DW_OP_const4u:
    case DW_OP_const8u:
      return operation.number;
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
      if (dwarf_getlocation_attr(&location, &operation, &indexed) != 0) return std::nullopt;
      if (dwarf_formaddr(&indexed, &value) == 0 || dwarf_formudata(&indexed, &value) == 0) {
        return value;
      }
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace

DebugInfo::DebugInfo(std::unique_ptr<DwarfUnits> units, Address bias, AddressRange thread_segment,
                     Progress& progress)
    : dwarf_units_(std::move(units)),
      bias_(bias),
      thread_segment_(thread_segment),
      progress_(progress) {}

DebugInfo::~DebugInfo() = default;

Dwarf* DebugInfo::dwarf() const { return dwarf_units_->dwarf(); }

std::optional<Die> DebugInfo::referred_type(Die die, int attribute) const {
  return dwarf_units_->referred_type(die, attribute);
}

void DebugInfo::add_ranges(Die die, Die owner, std::vector<CodeRange>& ranges) {
  Dwarf_Addr base = 0;
  AddressRange range;
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &range.begin, &range.end)) > 0;) {
    // Code that the linker discarded is left at address 0 or 1.
    if (range.begin > 1 && !range.empty()) ranges.push_back({range, owner});
  }
}

std::optional<Die> DebugInfo::covering(const std::vector<CodeRange>& ranges, Address linked_pc) {
  const auto after = std::ranges::partition_point(
      ranges, [&](const CodeRange& code) { return code.range.begin <= linked_pc; });
  if (after == ranges.begin() || !after[-1].range.contains(linked_pc)) return std::nullopt;
  return after[-1].die;
}

DebugInfo::Unit DebugInfo::read_unit(Die root) {
  Unit unit;
  std::vector<Unit::Entry> pending;  // For each open scope, its next child.
  Die first;
  if (dwarf_child(&root, &first) == 0) pending.push_back({first, kNoParent});
  while (!pending.empty()) {
    Unit::Entry entry = pending.back();
    if (dwarf_siblingof(&entry.die, &pending.back().die) != 0) pending.pop_back();
    const int tag = tag_of(entry.die);
    unit.has_types |= tag == DW_TAG_base_type || tag == DW_TAG_pointer_type ||
                      tag == DW_TAG_imported_unit || is_named_type_tag(tag);
    const bool is_static_member = tag == DW_TAG_member && is_declaration(entry.die);
    if (!is_scope_tag(tag) && !is_named_type_tag(tag) && tag != DW_TAG_variable &&
        !is_static_member) {
      continue;
    }
    if (tag == DW_TAG_subprogram) add_ranges(entry.die, entry.die, unit.functions);
    if (tag == DW_TAG_typedef) {
      const auto type = referred_to(entry.die, DW_AT_type);
      if (type && name_of(*type).empty()) unit.typedefs_of_unnamed.emplace(type->addr, entry.die);
    }
    if (is_scope_tag(tag) && pending.size() < kMaxDepth && dwarf_child(&entry.die, &first) == 0) {
      pending.push_back({first, static_cast<std::uint32_t>(unit.entries.size())});
    }
    unit.entries.push_back(entry);
  }
  sort_by_address(unit.functions);
  return unit;
}

const DebugInfo::Unit& DebugInfo::unit_of(Die die) {
  if (const auto known = units_.find(die.cu); known != units_.end()) return known->second;
  Die root;
  const bool found = dwarf_diecu(&die, &root, nullptr, nullptr) != nullptr;
  return units_[die.cu] = found ? read_unit(root) : Unit();
}

// dwarf_addrdie() would do this, but it relies on .debug_aranges, which Clang does not write.
std::optional<Die> DebugInfo::unit_at(Address pc) {
  if (!unit_ranges_) {
    std::vector<CodeRange> ranges;
    for (const Die& unit : dwarf_units_->own()) add_ranges(unit, unit, ranges);
    sort_by_address(ranges);
    unit_ranges_ = std::move(ranges);
  }
  return covering(*unit_ranges_, pc - bias_);
}

std::vector<Die> DebugInfo::scopes_at(Address pc) {
  std::vector<Die> scopes;
  const auto unit = unit_at(pc);
  if (!unit) return scopes;
  std::optional<Die> scope =
      covering(unit_of(dwarf_units_->full_unit(*unit)).functions, pc - bias_);
  while (scope && scopes.size() < kMaxDepth) {
    scopes.push_back(*scope);
    scope.reset();
    for (Die& child : children_of(scopes.back())) {
      const int tag = tag_of(child);
      if (tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine) continue;
      if (dwarf_haspc(&child, pc - bias_) > 0) scope = child;
    }
  }
  return scopes;
}

std::vector<SourceLocation> DebugInfo::source_locations(Address pc) {
  auto unit = unit_at(pc);
  if (!unit) return {};
  SourceLocation location;
  if (Dwarf_Line* line = dwarf_getsrc_die(&*unit, pc - bias_)) {
    const char* file = dwarf_linesrc(line, nullptr, nullptr);
    if (file != nullptr) location.file = file;
    dwarf_lineno(line, &location.line);
  }
  const std::vector<Die> scopes = scopes_at(pc);
  if (scopes.empty()) return {location};
  std::vector<SourceLocation> locations;
  for (auto scope = scopes.rbegin(); scope != scopes.rend(); ++scope) {
    if (tag_of(*scope) == DW_TAG_lexical_block) continue;
    location.function = qualified_name(*scope);
    locations.push_back(location);
    location.file = file_of(*scope, DW_AT_call_file);
    location.line = static_cast<int>(number_of(*scope, DW_AT_call_line).value_or(0));
  }
  return locations;
}

bool DebugInfo::describes_variables(Die die) {
  // After link-time optimisation the types are in the unit that the code came from.
  return unit_of(referred_to(die, DW_AT_abstract_origin).value_or(die)).has_types;
}

std::optional<Die> DebugInfo::parent_of(Die die) {
  // A definition is often a direct child of its unit. Only its declaration is nested in its
  // namespace or class, so we go to the declaration first.
  for (std::size_t depth = 0; depth < kMaxDepth; ++depth) {
    auto origin = referred_to(die, DW_AT_specification);
    if (!origin) origin = referred_to(die, DW_AT_abstract_origin);
    if (!origin) break;
    die = *origin;
  }
  const auto& entries = unit_of(die).entries;
  const auto entry = std::ranges::partition_point(
      entries, [&](const auto& other) { return other.die.addr < die.addr; });
  if (entry == entries.end() || entry->die.addr != die.addr || entry->parent == kNoParent)
    return {};
  return entries[entry->parent].die;
}

std::optional<Die> DebugInfo::naming_typedef(Die type) {
  const auto& typedefs = unit_of(type).typedefs_of_unnamed;
  const auto found = typedefs.find(type.addr);
  return found != typedefs.end() ? std::optional(found->second) : std::nullopt;
}

// An optimiser may store each member of a static struct at an address of its own. The location then
// has one piece for each member.
void DebugInfo::index_variable(Die die, Index& index) const {
  Dwarf_Attribute location;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_attr(&die, DW_AT_location, &location) == nullptr) return;
  if (dwarf_getlocation(&location, &operations, &count) != 0) return;
  std::uint64_t offset = 0;
  for (std::size_t first = 0, end = 0; first < count; first = ++end) {
    while (end < count && operations[end].atom != DW_OP_piece) ++end;
    const std::uint64_t size = end < count ? operations[end].number : 0;
    const auto value = end > first ? constant_of(location, operations[first]) : std::nullopt;
    const int last = end > first ? operations[end - 1].atom : 0;
    if (value && end == first + 1 && *value != 0) {
      index.globals.push_back({die, *value + bias_, offset, size});
    } else if (value && end == first + 2 &&
               (last == DW_OP_form_tls_address || last == DW_OP_GNU_push_tls_address)) {
      const bool is_address = thread_segment_.contains(*value) && is_in_split_unit_of_gcc(die);
      index.thread_locals.push_back(
          {die, *value - (is_address ? thread_segment_.begin : 0), offset, size});
    }
    offset += size;
  }
}

const DebugInfo::Index& DebugInfo::index() {
  if (index_) return *index_;
  Index index;
  const std::vector<Die> units = dwarf_units_->all(progress_);
  for (std::size_t done = 0; done < units.size(); ++done) {
    progress_.step(kPhase, static_cast<double>(done) / static_cast<double>(units.size()));
    // The unit's own index is not kept: few of a large program's units are ever asked about.
    for (const Unit::Entry& entry : read_unit(units[done]).entries) {
      const int tag = tag_of(entry.die);
      if (tag == DW_TAG_variable) index_variable(entry.die, index);
      if (tag == DW_TAG_namespace && has_flag(entry.die, DW_AT_export_symbols)) {
        index.inline_namespaces.insert(name_of(entry.die));
      }
      if (!is_named_type_tag(tag) || is_declaration(entry.die)) continue;
      const std::string_view name = name_of(entry.die);
      if (!name.empty()) index.types[name.substr(0, name.find('<'))].push_back(entry.die);
    }
  }
  for (auto* variables : {&index.globals, &index.thread_locals}) {
    std::ranges::stable_sort(*variables, {}, &StaticVariable::address);
  }
  return index_.emplace(std::move(index));
}

void DebugInfo::list_code(std::vector<std::string>& functions, std::vector<std::string>& files) {
  for (Die unit : dwarf_units_->all(progress_)) {
    progress_.step(kPhase, 1);
    for (const Unit::Entry& entry : unit_of(unit).entries) {
      if (tag_of(entry.die) != DW_TAG_subprogram || is_declaration(entry.die)) continue;
      functions.push_back(qualified_name(entry.die));
    }
  }
  for (Die unit : dwarf_units_->own()) {
    progress_.step(kPhase, 1);
    Dwarf_Files* table = nullptr;
    std::size_t count = 0;
    if (dwarf_getsrcfiles(&unit, &table, &count) != 0) continue;
    for (std::size_t file = 0; file < count; ++file) {
      if (const char* path = dwarf_filesrc(table, file, nullptr, nullptr)) files.emplace_back(path);
    }
  }
}

const std::vector<StaticVariable>& DebugInfo::globals() { return index().globals; }
const std::vector<StaticVariable>& DebugInfo::thread_locals() { return index().thread_locals; }
const DebugInfo::TypeIndex& DebugInfo::types() { return index().types; }
const std::unordered_set<std::string_view>& DebugInfo::inline_namespaces() {
  return index().inline_namespaces;
}

}  // namespace inspector
