#include "debugger/analysis/global_lookup.h"

#include <fmt/core.h>

#include <cstring>
#include <map>
#include <vector>

#include "debugger/analysis/name_patterns.h"
#include "debugger/symbols/loaded_module.h"
#include "debugger/symbols/source_names.h"

namespace inspector {

std::optional<Symbol> find_global(const Symbols& symbols, const std::string& written) {
  if (written.starts_with("::")) return symbols.find(written.substr(2));
  if (std::optional<Symbol> exact = symbols.find(written)) return exact;
  // Demangling is slow, so we first look for the last identifier, which a mangled name spells out.
  const std::string identifier = written.substr(written.rfind(':') + 1);
  if (identifier.empty()) return std::nullopt;
  Candidates candidates;
  for (const auto& module : symbols.modules().all()) {
    if (module->is_runtime()) continue;
    for (const ElfSymbol& symbol : module->symbols().all()) {
      if (symbol.is_function || std::strstr(symbol.name, identifier.c_str()) == nullptr) continue;
      std::string name = source_name(symbol.name);
      // "guard variable for app::g_editor" and "vtable for app::Edit" are not the program's names.
      const bool is_compilers = name.find(" for ") != std::string::npos;
      if (!is_compilers && is_called(name, written)) candidates.add(std::move(name));
    }
  }
  if (candidates.is_ambiguous()) throw Error(candidates.describe(written));
  const std::optional<std::string> name = candidates.chosen();
  return name ? symbols.find(*name) : std::nullopt;
}

std::optional<Address> read_named_root(const Heap& heap, Names& names, const std::string& written,
                                       Progress& progress) {
  Candidates candidates;
  std::map<std::string, const Root*> first_root;
  const std::span<const Root> roots = heap.roots();
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (i % 256 == 0) progress.step("finding the variable", double(i) / double(roots.size()));
    if (roots[i].kind != RootKind::kGlobal) continue;
    const RootName name = names.root(roots[i]);
    const std::string slot = name.name + as_member(name.member.field);
    if (name.name.empty() || !is_called(slot, written)) continue;
    candidates.add(slot, slot == written);
    const Root* first = first_root.try_emplace(slot, &roots[i]).first->second;
    // The modules of a language may each have a variable of the same name.
    const bool may_be_several = !name.member.field.empty() || first->role == RootRole::kOfLanguage;
    if (first->block != roots[i].block && may_be_several) {
      throw Error(fmt::format("'{}' holds several blocks: give the address of one", written));
    }
  }
  if (candidates.is_ambiguous()) throw Error(candidates.describe(written));
  const std::optional<std::string> slot = candidates.chosen();
  return slot ? std::optional(first_root.at(*slot)->value) : std::nullopt;
}

}  // namespace inspector
