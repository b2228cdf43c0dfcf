// Small questions about one DWARF entry. An attribute that the entry lacks is taken from its
// declaration, or from the function that it is an inlined copy of.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace inspector {

using Die = Dwarf_Die;

int tag_of(Die die);
std::string_view name_of(Die die);  // Empty if it has none.
std::optional<Die> referred_to(Die die, int attribute);
std::optional<std::uint64_t> number_of(Die die, int attribute);
std::string_view text_of(Die die, int attribute);  // Empty if it has none.
bool has_flag(Die die, int attribute);
std::uint64_t element_count(Die subrange);  // Of one dimension of an array; 0 if unknown.
bool is_declaration(Die die);
bool is_aggregate_tag(int tag);
std::vector<Die> children_of(Die die);
// The file that a DW_AT_decl_file or DW_AT_call_file names; empty if unknown.
std::string file_of(Die die, int attribute);

}  // namespace inspector
