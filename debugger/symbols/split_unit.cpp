#include "debugger/symbols/split_unit.h"

#include <fmt/core.h>

#include <cstdint>

namespace inspector {
namespace {

constexpr const char* kStrings = ".debug_str.dwo";

template <typename Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string leb128(unsigned number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>((number & 0x7f) | 0x80);
  return bytes + static_cast<char>(number);
}

}  // namespace

SplitUnit::SplitUnit(Die skeleton, DwarfSections module, const FileDescriptor& unit_file) {
  Dwarf_Half version = 0;
  std::uint64_t id = 0;
  dwarf_cu_info(skeleton.cu, &version, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
  const bool is_standard = version >= 5;  // Before that, split DWARF was GNU's extension.

  // The stand-in is one entry without children, of abbreviation 1.
  std::string entry = leb128(1);
  std::string& abbreviation = stand_in_abbreviations_;
  abbreviation = entry + leb128(is_standard ? DW_TAG_skeleton_unit : DW_TAG_compile_unit) + '\0';
  const auto add = [&](unsigned attribute, unsigned form, const std::string& value) {
    abbreviation += leb128(attribute) + leb128(form);
    entry += value;
  };
  add(is_standard ? DW_AT_dwo_name : DW_AT_GNU_dwo_name, DW_FORM_string,
      fmt::format("/proc/thread-self/fd/{}", unit_file.get()) + '\0');
  add(DW_AT_comp_dir, DW_FORM_string, std::string(text_of(skeleton, DW_AT_comp_dir)) + '\0');
  if (!is_standard) add(DW_AT_GNU_dwo_id, DW_FORM_data8, bytes_of(id));
  if (Dwarf_Addr base = 0; dwarf_lowpc(&skeleton, &base) == 0) {
    add(DW_AT_low_pc, DW_FORM_addr, bytes_of(base));
  }
  for (const int attribute : {DW_AT_stmt_list, DW_AT_addr_base, DW_AT_rnglists_base,
                              DW_AT_GNU_addr_base, DW_AT_GNU_ranges_base}) {
    if (const auto offset = number_of(skeleton, attribute)) {
      add(attribute, DW_FORM_sec_offset, bytes_of(static_cast<std::uint32_t>(*offset)));
    }
  }
  abbreviation.append(3, '\0');  // Two end the attributes, and one the table.

  const std::string address_size = bytes_of(std::uint8_t{8});
  const std::string abbreviation_offset = bytes_of(std::uint32_t{0});
  const std::string header =
      bytes_of(version) + (is_standard ? bytes_of(std::uint8_t{DW_UT_skeleton}) + address_size +
                                             abbreviation_offset + bytes_of(id)
                                       : abbreviation_offset + address_size);
  stand_in_entries_ =
      bytes_of(static_cast<std::uint32_t>(header.size() + entry.size())) + header + entry;

  module[".debug_info"] = stand_in_entries_;
  module[".debug_abbrev"] = stand_in_abbreviations_;
  stand_in_ = std::make_unique<DwarfHandle>(module);
  Dwarf_CU* unit = nullptr;
  dwarf_get_units(stand_in_->get(), nullptr, &unit, nullptr, nullptr, nullptr, &root_);
}

std::unique_ptr<SplitUnit> SplitUnit::join(Die skeleton, const DwarfSections& module,
                                           const FileDescriptor& unit_file) {
  std::unique_ptr<SplitUnit> unit(new SplitUnit(skeleton, module, unit_file));
  return unit->root_.addr != nullptr ? std::move(unit) : nullptr;
}

std::unique_ptr<SplitUnit> SplitUnit::from_file(Die skeleton, const DwarfSections& module,
                                                ElfFile& dwo_file) {
  const DwarfSections sections = read_dwarf_sections(dwo_file, kSplitSuffix);
  // With -gsplit-dwarf=single the file is an object file, where libdw would see only the skeleton.
  if (dwo_file.needed_rewriting() || dwo_file.has_dwarf()) {
    return join(skeleton, module, write_dwarf_file(sections, /*hollow=*/""));
  }
  return join(skeleton, module, dwo_file.descriptor());
}

std::unique_ptr<SplitUnit> SplitUnit::from_package(Die skeleton, const DwarfSections& module,
                                                   DwarfSections unit) {
  // That table of files is the type units'. Without it, libdw rightly takes the skeleton's.
  unit.erase(".debug_line.dwo");
  // The strings are those of the whole program, too many to copy for each unit.
  const std::string_view strings = unit[kStrings];
  auto joined = join(skeleton, module, write_dwarf_file(unit, /*hollow=*/kStrings));
  if (joined != nullptr) {
    lend_section(dwarf_getelf(dwarf_cu_getdwarf(joined->root_.cu)), kStrings, strings);
  }
  return joined;
}

}  // namespace inspector
