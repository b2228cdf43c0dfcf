// The target's modules, each joined with the files that describe it.
//
// This layer stands on libelf and libdw, not libdwfl: that one may ask a debuginfod server for
// files, and its unwinder does not tell where a register was saved.
#pragma once

#include <elfutils/libdw.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "debugger/symbols/debug_info.h"
#include "debugger/symbols/elf_file.h"
#include "debugger/symbols/symbol_table.h"
#include "debugger/symbols/symbols.h"

namespace inspector {

class LoadedModule {
 public:
  LoadedModule(const Target& target, Module module, const Heartbeat& heartbeat);
  ~LoadedModule();

  const std::string& name() const { return layout_.name; }
  const ModuleLayout& layout() const { return layout_; }
  Address bias() const { return bias_; }  // Added to the addresses in its files.
  const Elf64_Phdr* segment(std::uint32_t type) const;
  std::string name_with_offset(Address address) const;  // "libfoo.so+0x4010"
  // Whether it is the C or C++ runtime, whose types are never the program's.
  bool is_runtime() const;
  // Why its file cannot be used; empty if it can, or has not been needed.
  const std::string& problem() const { return problem_; }

  SymbolTable& symbols();
  DebugInfo* debug_info();  // Null without DWARF.
  // The unwinding rules at an address, for the caller to free(); null if there are none.
  Dwarf_Frame* frame_rules(Address pc);

 private:
  void read_segments_from_memory();
  void lay_out();
  std::string build_id_in_memory() const;
  void open_files();
  std::unique_ptr<ElfFile> open_own_file(const std::string& loaded_id);

  const Target& target_;
  const Heartbeat& heartbeat_;
  Module module_;
  std::vector<Elf64_Phdr> segments_;
  Address bias_ = 0;
  ModuleLayout layout_;
  std::string problem_;

  bool opened_files_ = false;
  std::unique_ptr<ElfFile> file_;
  std::unique_ptr<ElfFile> debug_file_;
  std::optional<SymbolTable> symbols_;
  std::optional<std::unique_ptr<DebugInfo>> debug_info_;
  std::optional<Dwarf_CFI*> exception_frames_;
};

class ModuleSet {
 public:
  explicit ModuleSet(const Target& target) : target_(target) {}

  const Target& target() const { return target_; }
  const std::vector<std::unique_ptr<LoadedModule>>& all();  // The program first.
  LoadedModule* at(Address address);
  // As at(), but also finds an image that has no file and that the target does not list: the vDSO.
  LoadedModule* with_code_at(Address pc);
  // The function at `pc` and each that it was inlined into, innermost first. Never empty.
  std::vector<SourceLocation> source_locations(Address pc, bool is_return_address);

  // Called now and then while debug info is indexed. It may throw.
  void set_heartbeat(Heartbeat heartbeat) { heartbeat_ = std::move(heartbeat); }

 private:
  const Target& target_;
  Heartbeat heartbeat_;
  bool listed_ = false;
  std::vector<std::unique_ptr<LoadedModule>> modules_;
  std::vector<LoadedModule*> by_address_;
  std::unique_ptr<LoadedModule> vdso_;
};

}  // namespace inspector
