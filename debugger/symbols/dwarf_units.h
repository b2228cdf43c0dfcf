// The units of one module's DWARF, wherever they are stored: in its debug file, in a file that dwz
// made it share with other modules, in .dwo files, or in a .dwp package. Whatever cannot be read
// gets a warning, and the rest is still used.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "debugger/symbols/debug_file_finder.h"
#include "debugger/symbols/die.h"
#include "debugger/symbols/dwarf_package.h"
#include "debugger/symbols/split_unit.h"

namespace inspector {

class DwarfUnits {
 public:
  // Null if `file` has no DWARF that can be read. `module` is the path of the module that it
  // describes. The other arguments must outlive the result.
  static std::unique_ptr<DwarfUnits> open(ElfFile& file, const std::string& module,
                                          DebugFileFinder& finder, FoldedWarnings& warnings);

  Dwarf* dwarf() const { return handle_->get(); }
  // The root entries of the units in the file itself. These have the code ranges and line tables.
  const std::vector<Die>& own();
  // The unit with the types and variables: for a skeleton its split unit, else the same one.
  Die full_unit(Die unit);
  // Every unit that has types or variables of this module.
  std::vector<Die> all(Progress& progress);
  // As referred_to(), but also finds a type that is in a package's type units.
  std::optional<Die> referred_type(Die die, int attribute) const;

 private:
  struct Refusal {
    std::string path;
    std::string complaint;
  };

  DwarfUnits(ElfFile& file, std::string module, DebugFileFinder& finder, FoldedWarnings& warnings)
      : file_(file), module_(std::move(module)), finder_(finder), warnings_(warnings) {}

  void open_dwz_file(std::string_view link);
  void open_package();
  void adopt_package(DwarfPackage package);
  std::unique_ptr<SplitUnit> open_split_unit(Die skeleton);
  std::vector<Die> imported_from_dwz_file();

  ElfFile& file_;
  std::string module_;
  DebugFileFinder& finder_;
  FoldedWarnings& warnings_;

  // Each member may refer to those above it.
  DwarfSections sections_;
  std::unique_ptr<ElfFile> dwz_file_;
  std::optional<DwarfHandle> dwz_handle_;
  std::optional<DwarfHandle> handle_;
  std::optional<std::vector<Die>> own_;

  bool looked_for_package_ = false;
  std::optional<Refusal> refused_package_;  // Worth a warning only if no .dwo file makes up for it.
  std::optional<DwarfPackage> package_;
  std::vector<DwarfHandle> type_unit_handles_;
  std::vector<Die> packaged_type_units_;
  std::unordered_map<std::uint64_t, Die> packaged_types_;  // By signature.
  // By skeleton; null where none was found.
  std::unordered_map<const Dwarf_CU*, std::unique_ptr<SplitUnit>> split_units_;
};

}  // namespace inspector
