#include "debugger/symbols/symbols.h"

#include <fmt/core.h>

#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/source_names.h"

namespace inspector {
namespace {

std::optional<Symbol> publish(const LoadedModule& module, const ElfSymbol* symbol) {
  if (symbol == nullptr) return std::nullopt;
  return Symbol{source_name(symbol->name), symbol->value + module.bias(), symbol->size,
                module.name()};
}

}  // namespace

Symbols::Symbols(const Target& target, Progress* progress)
    : modules_(std::make_unique<ModuleSet>(target, progress)) {}
Symbols::~Symbols() = default;

std::optional<Symbol> Symbols::find(std::string_view name) const {
  for (const auto& module : modules_->all()) {
    if (auto symbol = publish(*module, module->symbols().find(name))) return symbol;
  }
  return std::nullopt;
}

std::optional<Symbol> Symbols::find_in_module(Address inside, std::string_view name) const {
  LoadedModule* module = modules_->at(inside);
  if (module == nullptr) return std::nullopt;
  return publish(*module, module->symbols().find(name));
}

std::optional<Symbol> Symbols::containing(Address address) const {
  LoadedModule* module = modules_->at(address);
  if (module == nullptr) return std::nullopt;
  return publish(*module, module->symbols().containing(address - module->bias()));
}

std::string Symbols::describe(Address address) const {
  if (const auto symbol = containing(address)) {
    if (symbol->address == address) return symbol->name;
    return fmt::format("{}+{:#x}", symbol->name, address - symbol->address);
  }
  const LoadedModule* module = modules_->at(address);
  return module != nullptr ? module->name_with_offset(address) : hex(address);
}

std::vector<SourceLocation> Symbols::inlined_call_sites(Address return_address) const {
  return modules_->source_locations(return_address, /*is_return_address=*/true);
}

const ModuleLayout* Symbols::module_at(Address address) const {
  const LoadedModule* module = modules_->at(address);
  return module != nullptr ? &module->layout() : nullptr;
}

std::vector<ModuleLayout> Symbols::module_layouts() const {
  std::vector<ModuleLayout> layouts;
  for (const auto& module : modules_->all()) layouts.push_back(module->layout());
  return layouts;
}

std::vector<std::string> Symbols::warnings() const { return modules_->warnings(); }

}  // namespace inspector
