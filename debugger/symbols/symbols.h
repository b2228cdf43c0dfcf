// Names for addresses, from the ELF symbols and DWARF of a target's modules. Files are opened when
// first needed. Nothing here knows about heaps. Not thread-safe.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/target/target.h"

namespace inspector {

class ModuleSet;
class Progress;

struct Symbol {
  std::string name;  // Demangled.
  Address address = 0;
  std::uint64_t size = 0;
  std::string module;  // The file's name without its folder.
};

struct SourceLocation {
  std::string function;  // Or module plus offset.
  std::string file;      // Empty without debug info.
  int line = 0;
};

// Where a module lies in the target.
struct ModuleLayout {
  std::string name;  // The file's name without its folder.
  bool is_program = false;
  AddressRange range;
  std::vector<AddressRange> code;
  std::vector<AddressRange> writable;  // .data and .bss.
  // What a collector scans: `writable`, less the part that becomes read-only after relocation. All
  // three lists are empty if the program headers cannot be read.
  std::vector<AddressRange> data;
  std::uint64_t thread_storage_bytes = 0;
};

class Symbols {
 public:
  // Indexing debug info and downloading it report to `progress`, so any call may throw Interrupted.
  explicit Symbols(const Target& target, Progress* progress = nullptr);
  ~Symbols();

  // A defined symbol, by its linker name or its qualified source name, in the first module that has
  // it. Works on stripped modules' dynamic symbols, and on those in memory if the file is gone.
  std::optional<Symbol> find(std::string_view name) const;
  // The same, only in the module that covers `inside`.
  std::optional<Symbol> find_in_module(Address inside, std::string_view name) const;
  std::optional<Symbol> containing(Address address) const;
  // "g_editor", "g_table+0x18", "libfoo.so+0x4010", or the bare address outside every module.
  std::string describe(Address address) const;

  // Where the call that returns to `return_address` stands in the source, followed by each call
  // that it was inlined through. Never empty.
  std::vector<SourceLocation> inlined_call_sites(Address return_address) const;

  const ModuleLayout* module_at(Address address) const;  // Null outside every module.
  std::vector<ModuleLayout> module_layouts() const;

  // About the files that were needed so far and could not be used: one line for each reason.
  std::vector<std::string> warnings() const;

  // The layer below, for frames, variables and types.
  ModuleSet& modules() const { return *modules_; }

 private:
  std::unique_ptr<ModuleSet> modules_;
};

}  // namespace inspector
