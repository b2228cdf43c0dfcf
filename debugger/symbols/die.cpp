#include "debugger/symbols/die.h"

namespace inspector {

int tag_of(Die die) { return dwarf_tag(&die); }

std::string_view name_of(Die die) {
  const char* name = dwarf_diename(&die);
  return name != nullptr ? name : "";
}

std::optional<Die> referred_to(Die die, int attribute) {
  Dwarf_Attribute value;
  Die result;
  if (dwarf_formref_die(dwarf_attr_integrate(&die, attribute, &value), &result) == nullptr) {
    return std::nullopt;
  }
  return result;
}

std::optional<std::uint64_t> number_of(Die die, int attribute) {
  Dwarf_Attribute value;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, attribute, &value), &number) != 0) return {};
  return number;
}

std::string_view text_of(Die die, int attribute) {
  Dwarf_Attribute value;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, attribute, &value));
  return text != nullptr ? text : "";
}

bool has_flag(Die die, int attribute) {
  Dwarf_Attribute value;
  bool is_set = false;
  return dwarf_formflag(dwarf_attr_integrate(&die, attribute, &value), &is_set) == 0 && is_set;
}

std::uint64_t element_count(Die subrange) {
  if (const auto count = number_of(subrange, DW_AT_count)) return *count;
  const auto last = number_of(subrange, DW_AT_upper_bound);
  return last ? *last + 1 : 0;
}

bool is_declaration(Die die) { return dwarf_hasattr(&die, DW_AT_declaration) != 0; }

bool is_aggregate_tag(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

std::vector<Die> children_of(Die die) {
  std::vector<Die> children;
  Die child;
  if (dwarf_child(&die, &child) != 0) return children;
  do {
    children.push_back(child);
  } while (dwarf_siblingof(&child, &child) == 0);
  return children;
}

// dwarf_decl_file() takes file 0 for "none", which in DWARF 5 is the unit's own source file.
std::string file_of(Die die, int attribute) {
  Dwarf_Attribute value;
  Dwarf_Word index = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&die, attribute, &value), &index) != 0) return {};
  Die unit;
  Dwarf_Half version = 0;
  if (dwarf_cu_die(value.cu, &unit, &version, nullptr, nullptr, nullptr, nullptr, nullptr) ==
      nullptr) {
    return {};
  }
  Dwarf_Files* files = nullptr;
  if ((index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  const char* path = dwarf_filesrc(files, index, nullptr, nullptr);
  return path != nullptr ? path : "";
}

}  // namespace inspector
