// One module's functions and variables by name and by address. Values are as linked, without bias.
#pragma once

#include <elf.h>

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "debugger/symbols/elf_file.h"
#include "debugger/target/target.h"

namespace inspector {

struct ElfSymbol {
  const char* name = "";  // As the linker has it.
  std::uint64_t value = 0;
  std::uint64_t size = 0;
  bool is_global = false;
  bool is_function = false;
};

class SymbolTable {
 public:
  // The file must outlive the table.
  void add_from_file(const ElfFile& file);
  // The dynamic symbols as the loader sees them, for a module whose file cannot be used.
  void add_from_memory(const Target& target, AddressRange dynamic_section, AddressRange module,
                       Address bias);

  const std::vector<ElfSymbol>& all() const { return symbols_; }
  const ElfSymbol* find(std::string_view name) const;
  const ElfSymbol* containing(std::uint64_t value);
  const ElfSymbol* thread_local_containing(std::uint64_t offset) const;

 private:
  void add(const Elf64_Sym& symbol, const char* name);
  const ElfSymbol* search(std::string_view name) const;

  std::vector<ElfSymbol> symbols_;
  std::vector<ElfSymbol> thread_locals_;
  std::vector<const ElfSymbol*> by_value_;                              // Built when first needed.
  mutable std::map<std::string, const ElfSymbol*, std::less<>> found_;  // Null for none.
  std::string names_from_memory_;
};

}  // namespace inspector
