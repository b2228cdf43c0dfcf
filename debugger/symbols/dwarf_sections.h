// Hands DWARF sections to libdw. Given a real file, libdw would look for related files by itself:
// without a sysroot, without checking their build ids, and without saying what it missed. So it is
// only ever given sections that we have found and decompressed.
#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "debugger/support/file.h"
#include "debugger/symbols/elf_file.h"

namespace inspector {

// Contents by name, such as ".debug_info". The bytes belong to someone else, mostly an ElfFile.
using DwarfSections = std::map<std::string, std::string_view>;

// The sections of split DWARF, in a .dwo or .dwp file, have this after their usual names.
inline constexpr std::string_view kSplitSuffix = ".dwo";

// The sections that the inspector uses. Throws Error if one is damaged.
DwarfSections read_dwarf_sections(ElfFile& file, std::string_view suffix = "");

// libdw's handle on some sections, whose bytes must outlive it.
class DwarfHandle {
 public:
  explicit DwarfHandle(const DwarfSections& sections);
  Dwarf* get() const { return dwarf_.get(); }  // Null if the sections hold no DWARF.

 private:
  struct End {
    void operator()(Dwarf* dwarf) const { dwarf_end(dwarf); }
  };
  std::unique_ptr<ElfFile> headers_;
  std::unique_ptr<Dwarf, End> dwarf_;
};

// Writes the sections as an ELF file in memory, for the one case in which libdw insists on opening
// a file itself. The section named `hollow` gets its size but takes no memory: lend_section() can
// supply its bytes once the file is open. Throws Error.
FileDescriptor write_dwarf_file(const DwarfSections& sections, std::string_view hollow);
// Makes a section of an open file stand for these bytes, without copying them.
void lend_section(Elf* elf, std::string_view name, std::string_view bytes);

}  // namespace inspector
