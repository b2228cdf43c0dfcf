// The target's modules, each joined with the files that describe it.
//
// This layer stands on libelf and libdw, not libdwfl, whose unwinder does not tell where a
// register was saved.
#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "debugger/symbols/debug_file_finder.h"
#include "debugger/symbols/debug_info.h"
#include "debugger/symbols/elf_file.h"
#include "debugger/symbols/symbol_table.h"
#include "debugger/symbols/symbols.h"

namespace inspector {

// What all the modules of one target share.
struct ModuleContext {
  ModuleContext(const Target& stopped, Progress& reporter)
      : target(stopped), progress(reporter), finder(target, progress, warnings) {}

  const Target& target;
  Progress& progress;
  FoldedWarnings warnings;
  DebugFileFinder finder;
};

class LoadedModule {
 public:
  LoadedModule(ModuleContext& context, Module module);
  ~LoadedModule();

  const std::string& name() const { return layout_.name; }
  const ModuleLayout& layout() const { return layout_; }
  // An address in its files plus this is the address in the target.
  Address bias() const { return bias_; }
  const Elf64_Phdr* segment(std::uint32_t type) const;
  std::string name_with_offset(Address address) const;  // "libfoo.so+0x4010"
  // Whether it is the C or C++ runtime, whose types are never the program's.
  bool is_runtime() const;

  SymbolTable& symbols();
  DebugInfo* debug_info();  // Null without DWARF.
  // The unwinding rules at an address, for the caller to free(); null if there are none.
  Dwarf_Frame* frame_rules(Address pc);

 private:
  void read_segments_from_memory();
  void lay_out();
  std::string build_id_in_memory() const;
  void open_files();
  std::unique_ptr<ElfFile> read_vdso() const;

  ModuleContext& context_;
  const Target& target_;
  Module module_;
  std::vector<Elf64_Phdr> segments_;
  Address bias_ = 0;
  ModuleLayout layout_;

  bool opened_files_ = false;
  std::unique_ptr<ElfFile> file_;
  std::unique_ptr<ElfFile> debug_file_;
  std::unique_ptr<ElfFile> packed_symbols_;  // From .gnu_debugdata.
  std::optional<SymbolTable> symbols_;
  std::optional<std::unique_ptr<DebugInfo>> debug_info_;
  std::optional<Dwarf_CFI*> exception_frames_;
};

class ModuleSet {
 public:
  // Indexing and downloads report to `progress`, if there is one.
  ModuleSet(const Target& target, Progress* progress)
      : context_(target, progress != nullptr ? *progress : silent_progress_) {}

  const Target& target() const { return context_.target; }
  const std::vector<std::unique_ptr<LoadedModule>>& all();  // The program first.
  LoadedModule* at(Address address);
  // As at(), but also finds an image that has no file and that the target does not list: the vDSO.
  LoadedModule* with_code_at(Address pc);
  // The function at `pc` and each that it was inlined into, innermost first. Never empty.
  std::vector<SourceLocation> source_locations(Address pc, bool is_return_address);

  std::vector<std::string> warnings() const { return context_.warnings.lines(); }

 private:
  Progress silent_progress_;
  ModuleContext context_;
  bool listed_ = false;
  std::vector<std::unique_ptr<LoadedModule>> modules_;
  std::vector<LoadedModule*> by_address_;
  // The gap between modules that at() last found. Most addresses lie in the gap that has the heap.
  AddressRange last_gap_;
  std::unique_ptr<LoadedModule> vdso_;
};

}  // namespace inspector
