// A .dwp file, which holds the sections of many .dwo files end to end, with an index of which
// slices belong to which unit. libdw reads that index only from 0.191 on, and only in one place.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "debugger/symbols/dwarf_sections.h"

namespace inspector {

class DwarfPackage {
 public:
  // Throws Error if the file is no package, or is damaged.
  explicit DwarfPackage(std::unique_ptr<ElfFile> file);

  const std::string& path() const { return file_->path(); }
  // The sections of the compilation unit with this id, as its .dwo file had them.
  std::optional<DwarfSections> compilation_unit(std::uint64_t id) const;
  // The type units of -fdebug-types-section, in groups that each came from one .dwo file.
  const std::vector<DwarfSections>& type_units() const { return type_units_; }

 private:
  std::unique_ptr<ElfFile> file_;
  std::unordered_map<std::uint64_t, DwarfSections> compilation_units_;
  std::vector<DwarfSections> type_units_;
};

}  // namespace inspector
