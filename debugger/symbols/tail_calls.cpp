#include "debugger/symbols/tail_calls.h"

#include <algorithm>

#include "debugger/symbols/loaded_module.h"

namespace inspector {
namespace {

constexpr std::size_t kMaxFunctions = 64;
constexpr std::size_t kMaxEntries = 1 << 16;

struct Function {
  DebugInfo* source = nullptr;
  Die die{};
};

std::optional<Function> function_at(ModuleSet& modules, Address pc) {
  LoadedModule* module = modules.at(pc);
  DebugInfo* source = module != nullptr ? module->debug_info() : nullptr;
  const std::vector<Die> scopes = source != nullptr ? source->scopes_at(pc) : std::vector<Die>();
  return scopes.empty() ? std::nullopt : std::optional(Function{source, scopes.front()});
}

// Call sites began as a GNU extension, and DWARF 5 gave them new numbers, so both are looked for.
std::vector<Die> calls_in(Die function) {
  std::vector<Die> calls;
  std::vector<Die> scopes{function};
  for (std::size_t next = 0; next < scopes.size() && next < kMaxEntries; ++next) {
    for (const Die& child : children_of(scopes[next])) {
      const int tag = tag_of(child);
      if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) calls.push_back(child);
      if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) scopes.push_back(child);
    }
  }
  return calls;
}

bool is_tail_call(Die call) {
  return dwarf_hasattr(&call, DW_AT_call_tail_call) != 0 ||
         dwarf_hasattr(&call, DW_AT_GNU_tail_call) != 0;
}

Address linked_return_address(Die call) {
  Dwarf_Attribute value;
  Dwarf_Addr address = 0;
  if (dwarf_formaddr(dwarf_attr(&call, DW_AT_call_return_pc, &value), &address) != 0) {
    dwarf_lowpc(&call, &address);
  }
  return address;
}

std::optional<Die> origin_of(Die call) {
  const auto origin = referred_to(call, DW_AT_call_origin);
  return origin ? origin : referred_to(call, DW_AT_abstract_origin);
}

std::optional<Function> called_by(ModuleSet& modules, const Function& caller, Die call) {
  auto origin = origin_of(call);
  if (!origin) return std::nullopt;
  if (dwarf_hasattr(&*origin, DW_AT_low_pc) != 0 || dwarf_hasattr(&*origin, DW_AT_ranges) != 0) {
    return Function{caller.source, *origin};
  }
  std::string_view name = text_of(*origin, DW_AT_linkage_name);
  if (name.empty()) name = name_of(*origin);
  for (const auto& module : modules.all()) {
    const ElfSymbol* symbol = module->symbols().find(name);
    if (symbol != nullptr) return function_at(modules, symbol->value + module->bias());
  }
  return std::nullopt;
}

// The function that was called by the call that returns to this address.
std::optional<Function> called_before(ModuleSet& modules, Address return_address) {
  const auto from = function_at(modules, return_address - 1);
  if (!from) return std::nullopt;
  const std::vector<Die> calls = calls_in(from->die);
  const auto call = std::ranges::find_if(calls, [&](const Die& each) {
    return linked_return_address(each) + from->source->bias() == return_address;
  });
  return call != calls.end() ? called_by(modules, *from, *call) : std::nullopt;
}

}  // namespace

std::optional<Address> find_tail_call(ModuleSet& modules, Address return_address,
                                      bool (*is_wanted)(std::string_view name)) {
  const auto called = called_before(modules, return_address);
  if (!called) return std::nullopt;
  std::optional<Address> found;
  for (Die jump : calls_in(called->die)) {
    const auto origin = is_tail_call(jump) ? origin_of(jump) : std::nullopt;
    if (!origin || !is_wanted(name_of(*origin))) continue;
    if (found) return std::nullopt;
    // Clang gives the address of the jump itself, and GCC the one after it.
    Dwarf_Attribute value;
    Dwarf_Addr at = 0;
    const bool has_own = dwarf_formaddr(dwarf_attr(&jump, DW_AT_call_pc, &value), &at) == 0;
    found = (has_own ? at + 1 : linked_return_address(jump)) + called->source->bias();
  }
  return found;
}

std::uint32_t count_tail_calls(ModuleSet& modules, const Frame& callee, const Frame& caller) {
  if (!caller.pc_is_return_address || caller.is_signal_frame) return 0;
  const auto goal = function_at(modules, callee.instruction());
  const auto first = goal ? called_before(modules, caller.pc) : std::nullopt;
  if (!first || first->die.addr == goal->die.addr) return 0;

  // Debuggers show these frames only if exactly one chain of tail calls leads to the callee.
  std::vector<std::pair<Function, std::uint32_t>> reached{{*first, 0}};
  std::uint32_t ways = 0;
  std::uint32_t length = 0;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    if (next == kMaxFunctions) return 0;
    const auto [function, distance] = reached[next];
    for (const Die& jump : calls_in(function.die)) {
      const auto target = is_tail_call(jump) ? called_by(modules, function, jump) : std::nullopt;
      if (!target) continue;
      if (target->die.addr == goal->die.addr) {
        ++ways;
        length = distance + 1;
      } else {
        reached.emplace_back(*target, distance + 1);
      }
    }
  }
  return ways == 1 ? length : 0;
}

}  // namespace inspector
