// Joins a unit of split DWARF (-gsplit-dwarf) to its skeleton, the stub of it in the module. The
// unit has the types and variables; the skeleton has the addresses and lines that they refer to.
//
// libdw joins the two only if it opens the unit's file itself, at the path that the skeleton names,
// and it has no call to say otherwise. So it is given a stand-in for the skeleton: a copy that
// names the file which we found.
#pragma once

#include <memory>
#include <string>

#include "debugger/symbols/die.h"
#include "debugger/symbols/dwarf_sections.h"

namespace inspector {

class SplitUnit {
 public:
  // `module` has the sections of the skeleton's file, and must outlive the result. Both return null
  // if the unit is not the skeleton's, and throw Error if it is damaged.
  static std::unique_ptr<SplitUnit> from_file(Die skeleton, const DwarfSections& module,
                                              ElfFile& dwo_file);
  // The strings among the `unit`'s sections must outlive the result too.
  static std::unique_ptr<SplitUnit> from_package(Die skeleton, const DwarfSections& module,
                                                 DwarfSections unit);

  Die root() const { return root_; }

 private:
  SplitUnit(Die skeleton, DwarfSections module, const FileDescriptor& unit_file);
  static std::unique_ptr<SplitUnit> join(Die skeleton, const DwarfSections& module,
                                         const FileDescriptor& unit_file);

  std::string stand_in_entries_;
  std::string stand_in_abbreviations_;
  std::unique_ptr<DwarfHandle> stand_in_;  // It owns the split unit.
  Die root_{};
};

}  // namespace inspector
