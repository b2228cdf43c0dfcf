#include "debugger/runtimes/runtime.h"

#include "debugger/symbols/loaded_module.h"
#include "debugger/target/x86_64/processor.h"

namespace inspector {

std::optional<Symbol> find_runtime(const Symbols& symbols, std::string_view library,
                                   std::string_view symbol) {
  for (const auto& module : symbols.modules().all()) {
    const bool is_named = !library.empty() && module->name().starts_with(library);
    if (!is_named && !module->layout().is_program) continue;
    if (auto found = symbols.find_in_module(module->layout().range.begin, symbol)) return found;
  }
  return std::nullopt;
}

std::uint64_t find_os_id(const Target& target, Address pthread) {
  for (const Thread& thread : target.threads()) {
    if (pthread != 0 && find_thread_pointer(thread.registers) == pthread) return thread.os_id;
  }
  return 0;
}

}  // namespace inspector
