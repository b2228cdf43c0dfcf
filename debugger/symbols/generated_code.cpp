#include "debugger/symbols/generated_code.h"

#include "debugger/symbols/loaded_module.h"

namespace inspector {
namespace {

bool is_generated(Die function) {
  // GCC calls a lambda's body artificial too.
  if (name_of(function).starts_with("operator()")) return false;
  return has_flag(function, DW_AT_artificial) ||
         number_of(function, DW_AT_defaulted).value_or(0) != 0;
}

}  // namespace

std::vector<SourceLocation> written_call_sites(const Symbols& symbols, Address return_address) {
  std::vector<SourceLocation> locations = symbols.inlined_call_sites(return_address);
  LoadedModule* module = symbols.modules().at(return_address - 1);
  DebugInfo* source = module != nullptr ? module->debug_info() : nullptr;
  std::vector<Die> scopes =
      source != nullptr ? source->scopes_at(return_address - 1) : std::vector<Die>();
  std::erase_if(scopes, [](Die scope) { return tag_of(scope) == DW_TAG_lexical_block; });
  if (scopes.size() != locations.size()) return locations;
  for (std::size_t index = 0; index < scopes.size(); ++index) {
    if (is_generated(scopes[scopes.size() - 1 - index])) locations[index] = {};
  }
  return locations;
}

}  // namespace inspector
