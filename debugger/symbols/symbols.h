// Names for addresses, from the ELF symbols and DWARF of a target's modules. Files are opened when
// first needed. Nothing here knows about heaps.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "debugger/target/target.h"

namespace inspector {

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

class Symbols {
 public:
  explicit Symbols(const Target& target);
  ~Symbols();

  // A defined symbol, in the first module that has it. Works on stripped modules' dynamic symbols.
  std::optional<Symbol> find(std::string_view name) const;
  std::optional<Symbol> containing(Address address) const;
  // Where the call that returns to `return_address` stands in the source.
  SourceLocation call_site(Address return_address) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace inspector
