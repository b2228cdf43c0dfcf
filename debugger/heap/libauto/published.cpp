#include "debugger/heap/libauto/published.h"

#include <algorithm>

#include "debugger/heap/libauto/format_versions.h"
#include "debugger/heap/memory_cache.h"
#include "libauto/format/published_heap.h"

namespace inspector::auto_heap {

namespace format = ::libauto::format;

std::optional<Address> search_for_published_heap(const Target& target, const Symbols& symbols) {
  constexpr std::uint64_t kMostBytes = 16 << 20;
  constexpr std::uint32_t kLastSignal = 64;
  MemoryCache memory(target);
  std::optional<Address> found;
  for (const ModuleLayout& module : symbols.module_layouts()) {
    for (AddressRange data : module.data) {
      data.end = std::min(data.end, data.begin + kMostBytes);
      memory.for_each_word(data, [&](Address slot, std::uint64_t word) {
        if (word != format::kMagic || found) return;
        const auto signal =
            target.read_value<std::uint32_t>(slot + offsetof(format::PublishedHeap, stop_signal));
        if (signal && *signal != 0 && *signal <= kLastSignal) found = slot;
      });
      if (found) return found;
    }
  }
  return std::nullopt;
}

std::optional<Address> find_published_heap(const Target& target, const Symbols& symbols) {
  const std::optional<Symbol> first = symbols.find(format::kSymbol);
  if (!first) return std::nullopt;
  if (has_started(target, first->address)) return first->address;
  // A program that refers to the symbol gets a copy of its own, which the library never writes.
  for (const Module& module : target.modules()) {
    if (module.is_program) continue;
    if (const auto own = symbols.find_in_module(module.base, format::kSymbol)) return own->address;
  }
  return first->address;
}

}  // namespace inspector::auto_heap
